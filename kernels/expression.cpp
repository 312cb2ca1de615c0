#include "kernels/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/requantize.h"
#include "utils/data_type.h"

namespace fusecl::kernels {
namespace {

Coordinates grid_of(const Job& job, int64_t columns) {
  return {{"row", job.result_type().size() / columns}, {"column", columns}};
}

/// Whether `node` has a form in nvidia_scalar.cl that is accurate enough for the group's result.
bool may_be_coarse(const KernelBuilder& builder, const Job& job, const ir::Node& node) {
  using enum ir::ScalarOp;
  if (builder.target().kernel_class != KernelClass::matrix || !is_float(node.type.data_type)) return false;
  if (!node.is(exp) && !node.is(sigmoid) && !node.is(erf) && !node.is(divide)) return false;
  const auto magnifies_errors = [&](ir::NodeId id) {
    const ir::Node& member = job.graph[id];
    return !is_float(member.type.data_type) || member.is(floor) || member.is(ceil) || member.is(round) ||
           member.is(floor_divide) || member.is(fmod);
  };
  return builder.stored_type(job.task.write) == DataType::f16 &&
         std::ranges::none_of(job.task.group.members, magnifies_errors);
}

}  // namespace

std::string ExpressionWriter::value(ir::NodeId node, const Coordinates& at) {
  if (!values_.contains(node) && job_.task.reads.contains(node)) {
    bind(node, declare(job_.graph[node].type.data_type, builder_.read(job_.task.reads.at(node), at, width_)));
  }
  // Two sweeps instead of recursion, as a chain may be thousands of nodes long.
  const std::vector<ir::NodeId>& members = job_.task.group.members;
  std::set<ir::NodeId> needed{node};
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    const std::vector<ir::NodeId>& operands = job_.graph[*member].operands;
    if (needed.contains(*member) && !values_.contains(*member)) needed.insert(operands.begin(), operands.end());
  }
  for (const ir::NodeId member : members) {
    if (!needed.contains(member) || values_.contains(member)) continue;
    bind(member, declare(job_.graph[member].type.data_type, compute(member, at)));
  }
  return values_.at(node);
}

std::string ExpressionWriter::take_statements(int depth) {
  std::string text;
  for (const std::string& statement : statements_) text += fmt::format("{:{}}{}\n", "", 2 * depth, statement);
  statements_.clear();
  return text;
}

std::string ExpressionWriter::operand(const ir::Node& reader, size_t index, const Coordinates& at) {
  const ir::NodeId id = reader.operands[index];
  const auto outside = job_.task.reads.find(id);
  if (outside == job_.task.reads.end()) return values_.at(id);
  if (values_.contains(id) && job_.graph[id].type.size() == reader.type.size()) return values_.at(id);
  ir::Access access = outside->second;
  if (reader.is<ir::Elementwise>()) access.view = access.view.broadcast(reader.type.shape);
  return builder_.read(access, at, width_);
}

std::string ExpressionWriter::compute(ir::NodeId id, const Coordinates& at) {
  const ir::Node& node = job_.graph[id];
  const DataType type = node.type.data_type;
  const DataType operand_type = job_.graph[node.operands.back()].type.data_type;
  if (node.is<ir::Reshape>()) return operand(node, 0, at);
  if (node.is<ir::Cast>()) {
    // A CPU's store drops the upper bits anyway.
    const bool wraps_in_store = builder_.target().is_cpu() && id == job_.task.result && operand_type == DataType::i32;
    if (is_8_bit_integer(type) && (wraps_in_store || is_clamped_for(job_.graph, node))) return operand(node, 0, at);
    const std::string value = convert(operand(node, 0, at), operand_type, type);
    // The store rounds the result anyway.
    const bool rounds = type == DataType::f16 && operand_type != type && id != job_.task.result;
    return rounds ? call("op_round_to_half", type, value) : value;
  }
  if (node.is<ir::Gather>()) {
    const ir::Access& table = job_.task.reads.at(node.operands[0]);
    const int64_t length = table.view.axes[0].extent;
    const DataType stored = builder_.stored_type(table);
    const bool is_of_bytes = size_of(stored) == 1 && length == 256;
    // The lowest byte of a negative 8-bit index already counts from the back.
    const ir::Node& indices = job_.graph[node.operands[1]];
    const bool is_resolved = is_of_bytes && operand_type == DataType::i32 && indices.is<ir::Cast>() &&
                             is_8_bit_integer(job_.graph[indices.operands[0]].type.data_type);
    const std::string index = operand(node, 1, at);
    return fmt::format(
        "{}({}, {})", builder_.library().memory(is_of_bytes ? "look_up" : "gather_all", stored, width_),
        builder_.pointer(table),
        is_resolved ? index : call("op_resolve_index", operand_type, fmt::format("{}, {}", index, length)));
  }
  std::vector<std::string> arguments;
  for (size_t index = 0; index < node.operands.size(); ++index) arguments.push_back(operand(node, index, at));
  if (const auto form = short_requantize(job_, id))
    return call(form->function, operand_type, fmt::format("{}, {}", fmt::join(arguments, ", "), form->zero_point));
  const std::string result =
      call(fmt::format("op_{}{}", may_be_coarse(builder_, job_, node) ? "coarse_" : "", ir::name_of(node.op)),
           operand_type, fmt::format("{}", fmt::join(arguments, ", ")));
  const bool can_overflow =
      !node.is(ir::ScalarOp::minimum) && !node.is(ir::ScalarOp::maximum) && !node.is(ir::ScalarOp::select);
  return is_8_bit_integer(type) && can_overflow ? convert(result, DataType::i32, type) : result;
}

std::string ExpressionWriter::convert(const std::string& value, DataType from, DataType to) {
  if (from == to) return value;
  if (to == DataType::boolean) return call("op_is_true", from, value);
  const int lowest = lowest_stored(to);
  if (is_float(from) && is_8_bit_integer(to))
    return call("op_truncate", from, fmt::format("{}, {}, {}", value, lowest, lowest + 255));
  if (is_float(from) && to == DataType::i32) return call("op_truncate", from, value + ", INT_MIN, INT_MAX");
  if (is_float(from) && to == DataType::i64) return fmt::format("convert_{}_sat({})", vector_name(to, width_), value);
  const std::string widened = register_type(from) == register_type(to) ? value : converted(value, to, width_);
  return is_8_bit_integer(to) ? call("op_wrap_to_byte", to, fmt::format("{}, {}", widened, lowest)) : widened;
}

std::string ExpressionWriter::call(std::string_view function, DataType type, std::string_view arguments) {
  return fmt::format("{}({})", builder_.library().arithmetic(function, type, width_), arguments);
}

std::string ExpressionWriter::declare(DataType type, const std::string& expression) {
  std::string name = fmt::format("v{}", variable_count_++);
  statements_.push_back(fmt::format("const {} {} = {};", vector_name(type, width_), name, expression));
  return name;
}

void add_epilogue(KernelBuilder& builder, const Job& job, int64_t columns, int width) {
  add_epilogue_as("epilogue", builder, job, columns, width);
  builder.add_writer("store_result", job.task.write, grid_of(job, columns), width);
}

void add_epilogue_as(std::string_view name, KernelBuilder& builder, const Job& job, int64_t columns, int width) {
  ExpressionWriter writer(builder, job, width);
  std::string sum_parameter;
  if (job.task.group.anchor != ir::kNoNode) {
    sum_parameter = fmt::format(", {} sum", vector_name(job.anchor().type.data_type, width));
    writer.bind(job.task.group.anchor, "sum");
  }
  const std::string result = writer.value(job.task.result, grid_of(job, columns));
  builder.define("Result", vector_name(job.result_type().data_type, width));
  builder.append(fmt::format("INLINE Result {}(Operands o, Index row, Index column{}) {{\n{}  return {};\n}}\n", name,
                             sum_parameter, writer.take_statements(1), result));
}

void add_epilogue_prefetch(KernelBuilder& builder, const Job& job, int64_t columns) {
  // Smaller tensors are still in the second-level cache.
  constexpr size_t kCachedBytes = 256 << 10;
  const std::vector<ir::NodeId>& operands = job.anchor().operands;
  std::string statements;
  for (const auto& [node, access] : job.task.reads) {
    const TensorType& type = job.graph[node].type;
    if (type.size() != job.result_type().size() || type.byte_size() <= kCachedBytes || !access.view.is_dense())
      continue;
    if (std::ranges::find(operands, node) != operands.end()) continue;
    statements += fmt::format("  PREFETCH({} + row * {} + column);\n", builder.pointer(access), columns);
  }
  builder.append(
      fmt::format("INLINE void prefetch_epilogue(Operands o, Index row, Index column) {{\n{}}}\n", statements));
}

double epilogue_instructions(const Job& job) {
  return static_cast<double>(job.task.group.members.size() - 1) * (has_short_epilogue(job) ? 1 : 2);
}

double vector_operations(const Job& job) {
  using enum ir::ScalarOp;
  double operations = 0;
  for (const ir::NodeId id : job.task.group.members) {
    const ir::Node& node = job.graph[id];
    const auto is_any = [&](std::initializer_list<ir::ScalarOp> ops) {
      return std::ranges::any_of(ops, [&](ir::ScalarOp op) { return node.is(op); });
    };
    if (node.is<ir::Gather>() || is_any({exp, expm1, log, sin, cos, erf, tanh, sigmoid, softplus, pow, fmod})) {
      operations += 24;
    } else if (is_any({requantize, divide, floor_divide, sqrt, rsqrt})) {
      operations += 8;
    } else if (node.is<ir::Elementwise, ir::Cast, ir::Reduce>()) {
      operations += 0.75;
    }
  }
  return operations;
}

bool has_short_epilogue(const Job& job) {
  using enum ir::ScalarOp;
  const std::vector<ir::NodeId>& members = job.task.group.members;
  return members.size() <= 10 && std::ranges::all_of(members, [&](ir::NodeId id) {
           const ir::Node& node = job.graph[id];
           if (id == job.task.group.anchor || node.is<ir::Reshape, ir::Cast>()) return true;
           return std::ranges::any_of(std::array{add, subtract, multiply, minimum, maximum, prelu, requantize},
                                      [&](ir::ScalarOp op) { return node.is(op); });
         });
}

}  // namespace fusecl::kernels
