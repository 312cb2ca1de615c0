// Parsing the arguments. CLI11 is slow to compile, so only this file includes it.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "frontends/cli/command.h"
#include "utils/fail.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

constexpr char kNumberSeparator = ',';

struct Entry {
  std::string summary;
  std::unique_ptr<Command> command;
};

std::map<std::string, Entry>& registry() {
  static std::map<std::string, Entry> entries;
  return entries;
}

std::optional<double> parse_finite(std::string_view text) {
  const std::optional<double> value = parse_real(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

double number_for(const Flag& flag, std::string_view text) {
  const std::optional<double> value = parse_finite(trim(text));
  if (!value) fail("{} takes a number, not '{}'", flag.name, text);
  return *value;
}

/// Declares a flag with one value each time it is given, and calls `take` with each.
CLI::Option* add_option(CLI::App& command, const Flag& flag, const std::function<void(const std::string&)>& take) {
  const auto take_all = [flag, take](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (value.empty()) fail("{} is empty", flag.name);
      take(value);
    }
    return true;
  };
  return command.add_option(flag.name, take_all, flag.help)->type_name(flag.value_name)->required(flag.required);
}

/// Turns "--mean 1 2 3" into "--mean=1,2,3". A list that CLI11 collected would swallow a file name behind it.
std::vector<std::string> join_number_lists(const CLI::App& program, const std::vector<std::string>& arguments) {
  const auto takes_numbers = [&](const std::string& argument) {
    return std::ranges::any_of(program.get_subcommands({}), [&](const CLI::App* command) {
      const CLI::Option* option = argument.starts_with("--") ? command->get_option_no_throw(argument) : nullptr;
      return option != nullptr && option->get_delimiter() == kNumberSeparator;
    });
  };
  std::vector<std::string> joined;
  for (auto next = arguments.begin(); next != arguments.end();) {
    std::string& argument = joined.emplace_back(*next++);
    if (!takes_numbers(argument)) continue;
    for (char glue = '='; next != arguments.end() && parse_finite(*next); glue = kNumberSeparator) {
      argument += glue + *next++;
    }
  }
  return joined;
}

}  // namespace

void Flags::add_switch(const std::string& name, const std::string& help, bool& target) {
  command_.add_flag(name, target, help);
}

void Flags::add_text(const Flag& flag, std::string& target) {
  add_option(command_, flag, [&target](const std::string& value) { target = value; });
}

void Flags::add_repeated(const Flag& flag, std::vector<std::string>& target) {
  add_option(command_, flag, [&target](const std::string& value) { target.push_back(value); })->take_all();
}

void Flags::add_list(const Flag& flag, std::vector<std::string>& target) {
  add_option(command_, flag, [&target](const std::string& value) { target.push_back(value); })
      ->expected(1, -1)
      ->allow_extra_args()
      ->take_all();
}

void Flags::add_count(const Flag& flag, std::optional<int64_t>& target) {
  add_option(command_, flag, [flag, &target](const std::string& value) {
    constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
    target = parse_integer(value).value_or(0);
    if (target < 1 || target > kMost) fail("{} takes a whole number from 1 to {}, not '{}'", flag.name, kMost, value);
  });
}

void Flags::add_number(const Flag& flag, std::optional<double>& target) {
  add_option(command_, flag, [flag, &target](const std::string& value) { target = number_for(flag, value); });
}

void Flags::add_numbers(const Flag& flag, std::vector<float>& target) {
  const auto take = [flag, &target](const std::string& value) {
    target.push_back(static_cast<float>(number_for(flag, value)));
  };
  add_option(command_, flag, take)->delimiter(kNumberSeparator)->take_all();
}

void Flags::add_word(const std::string& name, const std::string& help, const std::vector<std::string>& words,
                     const std::function<void(size_t)>& choose) {
  const std::string listed = fmt::format("{}", fmt::join(words, "|"));
  add_option(command_, {name, listed, help}, [=](const std::string& value) {
    const auto word = std::ranges::find(words, value);
    if (word == words.end()) fail("{} takes {}, not '{}'", name, listed, value);
    choose(word - words.begin());
  });
}

Registration::Registration(const std::string& name, std::string summary, std::unique_ptr<Command> command) {
  registry()[name] = {std::move(summary), std::move(command)};
}

Command* parse_command_line(const std::vector<std::string>& arguments) {
  CLI::App program("Fused neural network inference on OpenCL.", "fusecl");
  program.set_version_flag("--version", "fusecl " FUSECL_VERSION);
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(40);
  for (const auto& [name, entry] : registry()) {
    CLI::App& command = *program.add_subcommand(name, entry.summary);
    Flags flags(command);
    entry.command->declare(flags);
    command.add_flag("--json")->description("Print one JSON object and nothing else")->disable_flag_override();
  }

  try {
    std::vector<std::string> stack = join_number_lists(program, arguments);
    std::ranges::reverse(stack);
    program.parse(stack);
    if (program.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    program.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    fail("{} (see fusecl {}--help)", error.what(), chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  return registry().at(program.get_subcommands().front()->get_name()).command.get();
}

}  // namespace fusecl::cli
