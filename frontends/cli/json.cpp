#include "frontends/cli/json.h"

#include <nlohmann/json.hpp>

namespace fusecl::cli {

using Node = nlohmann::ordered_json;

Json::Json() : value_(std::make_shared<Node>()) {}
Json::Json(bool value) : value_(std::make_shared<Node>(value)) {}
Json::Json(int64_t value) : value_(std::make_shared<Node>(value)) {}
Json::Json(double value) : value_(std::make_shared<Node>(value)) {}
Json::Json(const char* text) : value_(std::make_shared<Node>(text)) {}
Json::Json(const std::string& text) : value_(std::make_shared<Node>(text)) {}

Json::Json(std::string_view text) : Json(std::string(text)) {}
Json::Json(const std::vector<Json>& items) : value_(std::make_shared<Node>(Node::value_t::array)) {
  for (const Json& item : items) value_->push_back(*item.value_);
}

Json Json::object(const Members& members) {
  Json result;
  *result.value_ = Node::object();
  for (const auto& [name, member] : members) (*result.value_)[name] = *member.value_;
  return result;
}

std::string Json::dump() const {
  // Names from a file need not be valid UTF-8.
  return value_->dump(-1, ' ', /*ensure_ascii=*/true, Node::error_handler_t::replace) + '\n';
}

}  // namespace fusecl::cli
