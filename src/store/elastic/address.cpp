#include "store/elastic/address.h"

#include <curl/curl.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace gpuidx::elastic {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string url_unescape(const std::string& text) {
  const CurlText plain(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr), curl_free);
  if (!plain) throw std::bad_alloc();
  return plain.get();
}

// Takes the first `separator`, and all that follows, off the text. Returns what followed.
std::string cut_at(std::string& text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string::npos) return "";
  std::string rest = text.substr(at + 1);
  text.resize(at);
  return rest;
}

// name[:port] or [IPv6][:port]
bool is_host_and_port(std::string_view text) {
  const bool is_ipv6 = starts_with(text, "[");
  const size_t end = is_ipv6 ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  const std::string_view port = text.substr(end);
  const bool is_port = port.size() <= 1 || to_uint32(port.substr(1)).value_or(UINT32_MAX) <= 65535;
  return end > 0 && is_port && (port.empty() || port[0] == ':') &&
         text.substr(0, end).find_first_of("!$&'()*+,;=\"<>\\^`{}") == std::string_view::npos;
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

// By hand, because libcurl takes URLs apart only from 7.62 on, and RHEL 8 has 7.61.
void add_url(Address& address, const std::string& url) {
  const size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string::npos;
  const std::string scheme = has_scheme ? lower(url.substr(0, scheme_end)) : "http";
  if (scheme != "http" && scheme != "https") fail("the scheme must be http or https");
  std::string host = url.substr(has_scheme ? scheme_end + 3 : 0);
  std::string user;
  if (const size_t at = host.rfind('@'); at != std::string::npos) {
    if (host.find_first_of("/?#@") < at)
      fail("write / ? # and @ in a password as %2F %3F %23 and %40");
    user = host.substr(0, at);
    host.erase(0, at + 1);
  }
  const std::string password = cut_at(user, ':');
  cut_at(host, '#');
  std::string query = cut_at(host, '?');
  std::string path = cut_at(host, '/');
  if (!is_host_and_port(host) || contains(url, ' ') || url != printable(url)) {
    fail("it is neither a directory nor a URL like http://host:9200/slurm/_doc");
  }
  const std::string index = take_index(path);
  if (!address.servers.empty() && index != address.job_index) {
    fail("its URLs name different indices");
  }
  address.job_index = index;

  std::replace(query.begin(), query.end(), '+', ' ');
  for (const std::string_view parameter : split(query, '&')) {
    if (!starts_with(parameter, "pipeline=")) continue;
    address.pipeline = url_unescape(std::string(parameter.substr(9)));
  }
  address.servers.push_back(
      {scheme + "://" + host + path, url_unescape(user), url_unescape(password)});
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
