// Fuzzes the ONNX reader. Most mutations edit a field of the parsed model, since few changed bytes pass the parser.
#include <google/protobuf/reflection.h>
#include <onnx/onnx_pb.h>

#include <algorithm>

#include "frontends/onnx/format.h"
#include "tests/fuzz/harness.h"

namespace fusecl::fuzz {
namespace {

using ::google::protobuf::FieldDescriptor;
using ::google::protobuf::Message;
using ::onnx::GraphProto;
using ::onnx::ModelProto;
using ::onnx::TensorProto;

/// One value in a message. `index` is -1 unless the field is a list.
struct Place {
  Message* message;
  const FieldDescriptor* field;
  int index;
};

void collect(Message& message, std::vector<Place>& places) {
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const int count = field->is_repeated() ? std::min(reflection.FieldSize(message, field), 32) : 0;
    for (int index = field->is_repeated() ? 0 : -1; index < count; ++index) {
      places.push_back({&message, field, index});
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      collect(index < 0 ? *reflection.MutableMessage(&message, field)
                        : *reflection.MutableRepeatedMessage(&message, field, index),
              places);
    }
  }
}

size_t element_size(const TensorProto& tensor) {
  switch (tensor.data_type()) {
    case TensorProto::INT64:
    case TensorProto::DOUBLE:
      return 8;
    case TensorProto::FLOAT:
    case TensorProto::INT32:
      return 4;
    case TensorProto::FLOAT16:
      return 2;
    default:
      return 1;
  }
}

/// Gives a tensor as many bytes as its type and shape need, if those are few.
void refill(TensorProto& tensor) {
  auto bytes = static_cast<double>(element_size(tensor));
  for (const int64_t size : tensor.dims()) bytes *= static_cast<double>(size);
  if (tensor.has_raw_data() && bytes >= 0 && bytes < 8192)
    tensor.mutable_raw_data()->resize(static_cast<size_t>(bytes));
}

std::string text_at(const Place& place) {
  const auto& reflection = *place.message->GetReflection();
  return place.index < 0 ? reflection.GetString(*place.message, place.field)
                         : reflection.GetRepeatedString(*place.message, place.field, place.index);
}

std::string other_text(const Place& place, const std::vector<Place>& places, Dice& dice) {
  static const std::vector<std::string_view> operators = onnx::operator_names();
  if (place.field->name() == "op_type") return std::string(dice.among(operators));
  std::string text = text_at(place);
  const auto bytes = [&] { return reinterpret_cast<uint8_t*>(text.data()); };
  if (place.field->name() == "raw_data") {
    const auto& tensor = static_cast<const TensorProto&>(*place.message);
    dice.change_element({bytes(), text.size()}, element_size(tensor), tensor.data_type() == TensorProto::FLOAT);
    return text;
  }
  const Place& other = dice.among(places);
  if (other.field->type() == FieldDescriptor::TYPE_STRING) return text_at(other);
  const size_t size = text.size();
  text.resize(size + 24);
  text.resize(LLVMFuzzerMutate(bytes(), size, text.size()));
  return text;
}

void change_value(const Place& place, const std::vector<Place>& places, Dice& dice) {
  const auto& [message, field, index] = place;
  const auto& reflection = *message->GetReflection();
  const auto change = [&]<class T>(T (google::protobuf::Reflection::*get)(const Message&, const FieldDescriptor*) const,
                                   auto set, auto how) {
    if (place.index < 0)
      return (reflection.*set)(place.message, place.field, how((reflection.*get)(*place.message, place.field)));
    const auto list = reflection.GetMutableRepeatedFieldRef<T>(place.message, place.field);
    const T value = how(list.Get(place.index));
    dice.one_in(8) ? list.Add(value) : list.Set(place.index, value);
  };
  const auto integer = [&]<class T>(T old) { return static_cast<T>(dice.integer(old)); };
  using google::protobuf::Reflection;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return change(&Reflection::GetInt32, &Reflection::SetInt32, integer);
    case FieldDescriptor::CPPTYPE_INT64:
      return change(&Reflection::GetInt64, &Reflection::SetInt64, integer);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return change(&Reflection::GetFloat, &Reflection::SetFloat,
                    [&](float old) { return static_cast<float>(dice.real(old)); });
    case FieldDescriptor::CPPTYPE_STRING:
      return change(&Reflection::GetString, &Reflection::SetString,
                    [&](const std::string& /*old*/) { return other_text(place, places, dice); });
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (index >= 0)
        reflection.AddMessage(message, field)->CopyFrom(reflection.GetRepeatedMessage(*message, field, index));
      return;
    default:
      return;
  }
}

void remove_value(const Place& place) {
  const auto& [message, field, index] = place;
  const auto& reflection = *message->GetReflection();
  if (index < 0) return reflection.ClearField(message, field);
  reflection.SwapElements(message, field, index, reflection.FieldSize(*message, field) - 1);
  reflection.RemoveLast(message, field);
}

/// Gives many whole numbers that equal one of them a new value, so that operands still fit each other and several
/// attributes are extreme at once.
void change_alike(std::vector<Place> places, Dice& dice) {
  std::erase_if(places, [](const Place& place) {
    const std::string& name = place.field->name();
    return name != "dim_value" && name != "dims" && name != "ints";
  });
  if (places.empty()) return;
  const auto number_at = [](const Place& place) {
    const auto& [message, field, index] = place;
    return index < 0 ? message->GetReflection()->GetInt64(*message, field)
                     : message->GetReflection()->GetRepeatedInt64(*message, field, index);
  };
  const Place chosen = dice.among(places);
  const int64_t old = number_at(chosen);
  const int64_t number = dice.one_in(2) ? dice.large() : dice.integer(old);
  const bool stays_in_list = dice.one_in(2);
  for (const Place& place : places) {
    const auto& [message, field, index] = place;
    const bool is_of_kind = (field->name() == "ints") == (chosen.field->name() == "ints");
    if (stays_in_list ? message != chosen.message : !is_of_kind || number_at(place) != old) continue;
    index < 0 ? message->GetReflection()->SetInt64(message, field, number)
              : message->GetReflection()->SetRepeatedInt64(message, field, index, number);
    if (auto* tensor = dynamic_cast<TensorProto*>(message)) refill(*tensor);
  }
}

void mutate(ModelProto& model, Dice& dice) {
  std::vector<Place> places;
  collect(model, places);
  if (places.empty() || dice.one_in(3)) return change_alike(places, dice);
  // Numbers lead further than names do, and there are fewer of them.
  const auto is_number = [](const Place& place) {
    return place.field->cpp_type() < FieldDescriptor::CPPTYPE_STRING || place.field->name() == "raw_data";
  };
  Place place = dice.among(places);
  for (int tries = 0; tries < 3 && !is_number(place); ++tries) place = dice.among(places);
  dice.one_in(10) ? remove_value(place) : change_value(place, places, dice);
  if (auto* tensor = dynamic_cast<TensorProto*>(place.message); tensor != nullptr && !dice.one_in(8)) refill(*tensor);
}

/// Puts `second` behind `first`, so that the mutators and the fusion meet operators in new company.
void chain(GraphProto& first, GraphProto second, Dice& dice) {
  if (first.output().empty() || second.input().empty()) return;
  const std::string suffix = std::to_string(first.node_size());
  const std::string joint = second.input(0).name();
  const std::string source = dice.among(first.output()).name();
  const auto rename = [&](std::string& name) {
    if (!name.empty()) name = name == joint ? source : name + suffix;
  };
  second.mutable_input()->DeleteSubrange(0, 1);
  for (auto& node : *second.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    std::ranges::for_each(*node.mutable_output(), rename);
  }
  for (auto& tensor : *second.mutable_initializer()) rename(*tensor.mutable_name());
  for (auto& input : *second.mutable_input()) rename(*input.mutable_name());
  for (auto& output : *second.mutable_output()) rename(*output.mutable_name());
  if (!dice.one_in(4)) first.clear_output();
  first.MergeFrom(second);
}

/// Returns 0, which libFuzzer takes for no mutation, if the model does not fit.
size_t store(const ModelProto& model, uint8_t* data, size_t max_size) {
  return model.ByteSizeLong() <= max_size && model.SerializeToArray(data, static_cast<int>(max_size))
             ? model.ByteSizeLong()
             : 0;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  plan_model({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  ModelProto model;
  if (dice.one_in(8) || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, max_size);
  mutate(model, dice);
  return store(model, data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other_data,
                                            size_t other_size, uint8_t* result, size_t max_size, unsigned seed) {
  Dice dice(seed);
  ModelProto model;
  ModelProto other;
  // libFuzzer asks for a cross-over every other time, which would make the models ever larger.
  if (!dice.one_in(4) || !model.ParseFromArray(data, static_cast<int>(size)) ||
      !other.ParseFromArray(other_data, static_cast<int>(other_size)))
    return 0;
  chain(*model.mutable_graph(), other.graph(), dice);
  return store(model, result, max_size);
}

}  // namespace fusecl::fuzz
