
#include "base/error.h"
#include "store/elastic/client.h"

namespace gpuidx::elastic {
namespace {

bool is_refusal(const Reply& reply) {
  // A redirect leads to a login page.
  return reply.status == 401 || reply.status == 403 || reply.status / 100 == 3;
}

// `own` names one server.
bool is_open(const StoreOptions& own) {
  StoreOptions public_part = own;
  public_part.credentials_file = public_part.client_cert = public_part.client_key = "";
  Client anyone(public_part);
  const std::string search = "/" + url_escape(anyone.address().job_index) + "/_search?size=0";
  Reply jobs;
  try {
    jobs = anyone.request("GET", search);
  } catch (const Error&) {
    // A server that answers only with our certificate is closed, and not down.
    if (own.client_cert.empty()) throw;
    Client(own).request("GET", search);
    return false;
  }
  if (jobs.is_ok() || jobs.is(404, "index_not_found")) return true;
  if (!is_refusal(jobs)) throw Error(jobs.describe());
  // A pattern finds only the indices that the caller may read, and may succeed with none.
  const Reply others = anyone.request("GET", "/gpuidx-*/_search?size=0");
  if (!others.is_ok()) return false;
  const json::Document answer = others.parsed();
  const json::Value* shards = json::find(answer, "_shards");
  return shards != nullptr && json::integer(*shards, "total") > 0;
}

}  // namespace

std::string find_open_server(const StoreOptions& options) {
  const Address address = parse_address(options.location);
  for (const Server& server : address.servers) {
    StoreOptions one = options;
    one.location = server.base_url + "/" + url_escape(address.job_index);
    if (!server.user.empty()) {
      one.location.insert(one.location.find("://") + 3,
                          url_escape(server.user) + ":" + url_escape(server.password) + "@");
    }
    if (is_open(one)) return server.base_url;
  }
  return "";
}

}  // namespace gpuidx::elastic
