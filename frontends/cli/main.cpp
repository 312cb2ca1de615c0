// Runs the chosen command, prints its report, and turns errors into exit statuses.
#include <fusecl/error.h>

#include <algorithm>
#include <cstdio>
#include <new>

#include "frontends/cli/command.h"
#include "frontends/cli/terminal.h"

namespace fusecl::cli {
namespace {

ExitStatus run_command(const std::vector<std::string>& arguments, bool as_json) {
  Command* command = parse_command_line(arguments);
  if (command == nullptr) return ExitStatus::done;
  command->prints_json = as_json;
  Report report = command->execute();
  for (const std::string& note : report.notes) print(stderr, "note: " + note + '\n');
  if (!report.notes.empty()) report.json.emplace_back("notes", report.notes);
  print(stdout, as_json ? Json::object(report.json).dump() : report.text);
  return report.status;
}

ExitStatus run_program(const std::vector<std::string>& arguments) {
  // Read here and not by the parser, so that the parser's own errors are JSON too.
  const bool as_json = std::ranges::count(arguments, "--json") > 0;
  const auto refuse = [&](ExitStatus status, const std::string& message) {
    print(stderr, "fusecl: " + message + '\n');
    if (as_json) std::fputs(Json::object({{"error", message}}).dump().c_str(), stdout);
    return status;
  };
  try {
    return run_command(arguments, as_json);
  } catch (const DeviceError& error) {
    return refuse(ExitStatus::device_failure, error.what());
  } catch (const std::bad_alloc&) {
    return refuse(ExitStatus::bad_input, "the model or its input is too large for this machine's memory");
  } catch (const std::exception& error) {
    return refuse(ExitStatus::bad_input, error.what());
  }
}

}  // namespace
}  // namespace fusecl::cli

// NOLINTNEXTLINE(bugprone-exception-escape): `print` throws only for standard output, and errors go to the other.
int main(int argc, char** argv) {
  return static_cast<int>(fusecl::cli::run_program({argv + 1, argv + argc}));
}
