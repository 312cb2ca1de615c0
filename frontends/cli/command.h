// What a command is. To add one, write a file in commands/ with a `Command` and its `Registration`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "frontends/cli/json.h"

namespace CLI {
class App;
}

namespace fusecl::cli {

enum class ExitStatus : uint8_t { done = 0, mismatch = 1, bad_input = 2, device_failure = 3 };

/// What a command has to say, in both forms; --json chooses.
struct Report {
  std::string text{};
  Json::Members json{};
  /// What was assumed on the user's behalf, for standard error.
  std::vector<std::string> notes{};
  ExitStatus status = ExitStatus::done;
};

/// The description of one flag. A name without dashes is a positional argument.
struct Flag {
  std::string name;
  /// What stands for its value in the help, such as "FILE".
  std::string value_name;
  std::string help;
  bool required = false;
};

/// Binds a command's flags to its variables, which keep their values where a flag is absent.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void add_switch(const std::string& name, const std::string& help, bool& target);
  void add_text(const Flag& flag, std::string& target);
  /// One value each time the flag is given.
  void add_repeated(const Flag& flag, std::vector<std::string>& target);
  /// All the values up to the next flag.
  void add_list(const Flag& flag, std::vector<std::string>& target);
  /// A whole number from 1 to 2^31 - 1.
  void add_count(const Flag& flag, std::optional<int64_t>& target);
  /// A finite number.
  void add_number(const Flag& flag, std::optional<double>& target);
  /// Finite numbers, between commas or spaces.
  void add_numbers(const Flag& flag, std::vector<float>& target);

  /// One of a few words, each of which stands for a value.
  template <class Value>
  void add_choice(const std::string& name, const std::string& help, Value& target,
                  const std::vector<std::pair<std::string, std::type_identity_t<Value>>>& choices) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& choice : choices) words.push_back(choice.first);
    add_word(name, help, words, [&target, choices](size_t index) { target = choices[index].second; });
  }

 private:
  void add_word(const std::string& name, const std::string& help, const std::vector<std::string>& words,
                const std::function<void(size_t)>& choose);

  CLI::App& command_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Flags& flags) = 0;
  /// Throws an `Error`, whose type decides the exit status.
  virtual Report execute() = 0;

  /// If so, standard output is for the report alone.
  bool prints_json = false;
};

/// A constant of this type adds a command to the program.
struct Registration {
  Registration(const std::string& name, std::string summary, std::unique_ptr<Command> command);
};

/// The command that the arguments choose, with its flags set. Null if they ask for the help or the version, which is
/// then printed. Throws `InvalidError` for bad arguments.
Command* parse_command_line(const std::vector<std::string>& arguments);

}  // namespace fusecl::cli
