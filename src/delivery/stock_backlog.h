#pragma once

#include <functional>
#include <string>

namespace gpuidx {

// Reads the stock plugin's elasticsearch_state, a record at a time, and gives each as a line for
// the spool. One that is no job record is given as it is, so that it ends up set aside. Throws
// Error, after giving all that came before, if the file is cut short.
void read_stock_backlog(const std::string& path, const std::string& cluster, bool keep_scripts,
                        const std::function<void(const std::string&)>& visit);

}  // namespace gpuidx
