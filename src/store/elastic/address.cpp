#include "store/elastic/address.h"

#include <curl/curl.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "store/store_options.h"

namespace gpuidx::elastic {
namespace {

using Url = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;
using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string url_part(const Url& url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url.get(), part, &text, flags);
  const CurlText owner(text, curl_free);
  return text != nullptr ? text : "";
}

// A password with a stray slash ends up in the path, so no message repeats any part of the URL.
void check_index_name(const std::string& name) {
  if (name.empty()) fail("it names no index, as in http://host:9200/slurm/_doc");
  if (name != lower(name)) fail("an index name must be in lower case");
  if (name.find_first_of("\\*?\"<>| ,#:%@") != std::string::npos || name.size() > 255 ||
      name.find_first_of("_-+") == 0) {
    fail("the index name has a character that a search server refuses");
  }
}

// Takes the index, and a document type after it, off the end of the path.
std::string take_index(std::string& path) {
  Strings segments;
  for (const std::string_view segment : split(path, '/')) {
    if (!segment.empty()) segments.emplace_back(segment);
  }
  // "jobcomp" is the type that Slurm's guide gave before Elasticsearch 7.
  if (!segments.empty() &&
      (segments.back() == "_doc" || (segments.size() > 1 && segments.back() == "jobcomp"))) {
    segments.pop_back();
  }
  std::string index = segments.empty() ? "" : segments.back();
  check_index_name(index);
  segments.pop_back();
  path = segments.empty() ? "" : "/" + join(segments, "/");
  return index;
}

void add_url(Address& address, const std::string& text) {
  const Url url(curl_url(), curl_url_cleanup);
  const std::string whole = text.find("://") == std::string::npos ? "http://" + text : text;
  if (curl_url_set(url.get(), CURLUPART_URL, whole.c_str(), CURLU_NON_SUPPORT_SCHEME) !=
      CURLUE_OK) {
    fail("it is neither a directory nor a URL like http://host:9200/slurm/_doc");
  }
  const std::string scheme = url_part(url, CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") fail("the scheme must be http or https");
  std::string path = url_part(url, CURLUPART_PATH);
  if (contains(path + url_part(url, CURLUPART_QUERY) + url_part(url, CURLUPART_FRAGMENT), '@')) {
    fail("write / ? # and @ in a password as %2F %3F %23 and %40");
  }
  const std::string index = take_index(path);
  if (!address.servers.empty() && index != address.job_index) {
    fail("its URLs name different indices");
  }
  address.job_index = index;

  const std::string query = url_part(url, CURLUPART_QUERY, CURLU_URLDECODE);
  for (const std::string_view parameter : split(query, '&')) {
    if (starts_with(parameter, "pipeline=")) address.pipeline = parameter.substr(9);
  }
  const std::string port = url_part(url, CURLUPART_PORT);
  address.servers.push_back({fmt::format("{}://{}{}{}", scheme, url_part(url, CURLUPART_HOST),
                                         port.empty() ? "" : ":" + port, path),
                             url_part(url, CURLUPART_USER, CURLU_URLDECODE),
                             url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE)});
}

}  // namespace

Address parse_address(std::string_view location) {
  Address address;
  try {
    for (const std::string& url : split_list(location)) add_url(address, url);
    if (address.servers.empty()) fail("it is empty");
  } catch (const Error& error) {
    StoreOptions store;
    store.location = location;
    fail("bad store location '{:.200}': {}", store.shown(), error.what());
  }
  return address;
}

std::string url_escape(std::string_view text) {
  if (text.empty()) return "";
  const CurlText escaped(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
                         curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace gpuidx::elastic
