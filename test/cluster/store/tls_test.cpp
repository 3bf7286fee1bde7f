// TLS and credentials, through a real nginx in front of OpenSearch.

#include "record/run_json.h"
#include "store/writer.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Three doors: one asks for a password, one for an API key and one for a client certificate.
class Gateway : public Sandbox {
 public:
  Gateway() {
    const std::string key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    const std::string signed_by_ca = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
    shell(fmt::format(
        "openssl req -x509 {0} -subj /CN=ca -keyout ca.key -out ca.pem && "
        "openssl req -x509 {0} {1} -subj /CN=server -addext subjectAltName=IP:127.0.0.1 "
        "-keyout server.key -out server.pem && "
        "openssl req -x509 {0} {1} -subj /CN=client -keyout client.key -out client.pem",
        key, signed_by_ca));
    set_password("first-secret");
    std::string servers;
    for (const auto& [door, guard] : std::map<std::string, std::string>{
             {"basic", "auth_basic x; auth_basic_user_file " + path("passwords") + ";"},
             {"key", "if ($http_authorization != 'ApiKey a2V5LXNlY3JldA==') { return 401; }"},
             {"cert", "ssl_verify_client on; ssl_client_certificate ca.pem;"}}) {
      ports_[door] = act("port");
      servers += fmt::format(
          "server {{ listen 127.0.0.1:{} ssl; {} location /search/ {{ proxy_pass {}/; }} }}\n",
          ports_[door], guard, opensearch_url());
    }
    std::string scratch;
    for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
      scratch += fmt::format("{}_temp_path tmp; ", kind);
    shell(
        "cat >nginx.conf <<'END'\n" +
        fmt::format(
            "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {}"
            "ssl_certificate server.pem; ssl_certificate_key server.key;\n{} }}\nEND",
            scratch, servers));
    act("spawn nginx nginx -e stderr -p " + path() + " -c nginx.conf");
    wait_until("nginx listens",
               [&] { return run("curl -sk https://127.0.0.1:" + ports_["basic"]).status == 0; });
  }

  void shell(const std::string& command) const { output_of("cd " + path() + " && " + command); }

  void set_password(const std::string& password) const {
    shell("echo 'slurm:{PLAIN}" + password + "' >passwords");
  }

  std::string write_credentials(const std::string& lines) const {
    shell("umask 077; printf " + shell_quote(lines) + " >new; mv new credentials");
    return path("credentials");
  }

  StoreOptions door(const std::string& name, const std::string& index_url,
                    const std::string& before_host = "") const {
    StoreOptions options;
    options.location = fmt::format("https://{}127.0.0.1:{}/search{}/_doc", before_host,
                                   ports_.at(name), index_url.substr(opensearch_url().size()));
    options.ca_file = path("ca.pem");
    return options;
  }

 private:
  std::map<std::string, std::string> ports_;
};

void write_one(const StoreOptions& options, uint32_t jobid) {
  const Run run = make_run(jobid, kMarchFirst, kMarchFirst + 1, "");
  require_equal(open_writer(options)->write({to_record(run)}).at(0).verdict, Receipt::kStored);
}

}  // namespace

Test(stored_tls, certificates_are_verified_and_each_kind_of_credential_works) {
  const Gateway gateway;
  const std::string index = new_index_url();

  StoreOptions basic = gateway.door("basic", index, "slurm:first-secret@");
  write_one(basic, 1);
  StoreOptions other_name = basic;
  other_name.location.replace(other_name.location.find("127.0.0.1"), 9, "localhost");
  require_error([&] { write_one(other_name, 90); }, "subject name");
  basic.ca_file.clear();
  require_error([&] { write_one(basic, 91); }, "certificate");
  basic.verify_tls = false;
  write_one(basic, 2);

  StoreOptions key = gateway.door("key", index);
  require_error([&] { write_one(key, 92); }, "answered 401");
  key.credentials_file = gateway.write_credentials(
      "\\xef\\xbb\\xbf# writer\\r\\n\\r\\nAPI_KEY = a2V5LXNlY3JldA==\\r\\n");
  write_one(key, 3);

  StoreOptions cert = gateway.door("cert", index);
  require_equal(open_writer(cert)->write({to_record(make_run(93, 1, 2, ""))}).at(0).verdict,
                Receipt::kRetry);
  cert.client_cert = gateway.path("client.pem");
  cert.client_key = gateway.path("client.key");
  write_one(cert, 4);
  require_equal(query_jobs(index, "map(.jobid) | sort"), "[1,2,3,4]");

  const Result refused =
      gpuidx("jobs --store " + gateway.door("basic", index, "slurm:wrong-secret@").location);
  require_equal(refused.status, 1);
  require_lacks(refused.out + refused.err, "secret");
}

Test(stored_tls, a_changed_password_is_picked_up_and_never_shown) {
  const Gateway gateway;
  const std::string index = new_index_url();
  const LogLines log;
  DeliveryOptions options;
  options.spool = gateway.path("spool");
  options.cluster = "lab";
  options.keeps_status = true;
  options.store = gateway.door("basic", index);
  options.store.credentials_file =
      gateway.write_credentials("user=slurm\\npassword=first-secret\\n");
  gateway.shell("chmod 644 credentials");
  Delivery delivery(options, log.logger());
  const auto send = [&](uint32_t jobid) {
    delivery.append(run_facts_json(make_run(jobid, 1, 2, "")));
  };

  send(1);
  wait_until("the open file is refused", [&] { return log.count("open to every user") == 1; });
  gateway.shell("chmod 600 credentials");
  wait_until("the first is stored", [&] { return query_jobs(index, "length") == "1"; });

  gateway.set_password("second-secret");
  send(2);
  wait_until("the 401 is logged", [&] { return log.count("answered 401") > 0; });
  gateway.write_credentials("user=slurm\\npassword=second-secret\\n");
  wait_until("the second is stored", [&] { return query_jobs(index, "length") == "2"; });
  require_lacks(join(log.lines(), "\n") + output_of("cat " + options.spool + "/mark.json"),
                "secret");
}

}  // namespace gpuidx::test
