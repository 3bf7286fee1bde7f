#pragma once

#include <functional>
#include <memory>
#include <string>

namespace gpuidx::test {

struct Request {
  std::string method;
  std::string target;
  std::string body;

  bool is_bulk() const { return target.find("/_bulk") != std::string::npos; }
  bool is_for_job_index() const { return target.rfind("/jobs-", 0) == 0; }
};

struct Answer {
  int status = 200;
  std::string body;
  bool is_cut_off = false;  // the connection closes before the body
};

// A proxy on loopback before the tests' OpenSearch, whose rule can inject any fault.
class Proxy {
 public:
  // Rules run on the proxy's threads, several at once.
  using Rule = std::function<Answer(const Request&)>;

  Proxy();
  ~Proxy();

  // The same index as `index_url`, by way of the proxy.
  std::string url_for(const std::string& index_url) const;

  // Ends the requests that hang under the earlier rule.
  void set_rule(Rule rule);
  void heal() { set_rule(forward); }
  void hang();

  // Refuses connections until up().
  void down();
  void up();

  // Requests seen since the rule was set.
  int requests() const;

  static Answer forward(const Request& request);

  // For use in a rule: answers only once the rule is replaced.
  Answer never_answer() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuidx::test
