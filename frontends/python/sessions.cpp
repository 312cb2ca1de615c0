// Models, and the sessions that run graphs and models.
#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>

#include "frontends/pictures.h"
#include "frontends/profile.h"
#include "frontends/python/compilations.h"
#include "frontends/python/pictures.h"
#include "frontends/python/reports.h"

namespace fusecl::python {
namespace {

/// Returns `work(session, tensors)` for the graph's inputs.
template <class Work>
auto with_inputs(SharedSession& shared, const Arrays& inputs, const Work& work) {
  const std::vector<Tensor> tensors = to_tensors(inputs, shared.session().inputs());
  const UsingDevice using_device;
  return shared.use([&](Session& session) { return work(session, tensors); });
}

/// Likewise for a model's inputs, which choose the session.
template <class Work>
auto with_inputs(ModelSession& model, const Arrays& inputs, const Work& work) {
  const std::vector<Tensor> tensors = to_tensors(inputs, model.inputs());
  const UsingDevice using_device;
  return model.session_for(tensors)->use(
      [&](Session& session) { return work(session, model.taken_by(session.inputs(), tensors)); });
}

Profile profile_with(Session& session, const std::vector<Tensor>& inputs) {
  session.run(inputs);
  return make_profile(session);
}

template <class T>
void def_running(nb::class_<T>& bound) {
  bound
      .def(
          "run",
          [](T& self, const Arrays& inputs) {
            return to_arrays(with_inputs(self, inputs, std::mem_fn(&Session::run)));
          },
          "inputs"_a,
          "Runs on a dict by name, a list in order, or the only input's array. Returns new arrays, in the order of "
          "the outputs.")
      .def(
          "profile", [](T& self, const Arrays& inputs) { return with_inputs(self, inputs, profile_with); }, "inputs"_a,
          "Times each kernel on `inputs`.");
}

std::shared_ptr<SharedSession> compile_graph(const Target& target, const Graph& graph) {
  const Graph fixed = snapshot(graph);
  const UsingDevice using_device;
  return std::make_shared<SharedSession>(compile(fixed, target.device, target.options));
}

void add_graph_sessions(nb::module_& module) {
  nb::class_<SharedSession> session(module, "Session", "A compiled graph. Threads that share one take turns.");
  def_running(session);
  session.def_prop_ro("inputs", [](const SharedSession& self) { return self.session().inputs(); })
      .def_prop_ro("outputs", [](const SharedSession& self) { return self.session().outputs(); })
      .def_prop_ro("inspection", [](const SharedSession& self) { return self.session().inspection(); })
      .def("__repr__", [](const SharedSession& self) {
        return nb::str("<Session {} -> {}>").format(self.session().inputs(), self.session().outputs());
      });
  def_with_target(module, "compile", compile_graph, "graph"_a, nb::kw_only(),
                  "Fuses, plans and builds `graph`, and puts its weights on the device.");
}

size_t index_of(const std::variant<size_t, std::string>& input, const std::vector<Port>& ports) {
  const auto* name = std::get_if<std::string>(&input);
  const size_t index =
      name != nullptr ? std::ranges::find(ports, *name, &Port::name) - ports.begin() : std::get<size_t>(input);
  if (index >= ports.size())
    fail("the model has no input {}, only {}", nb::repr(nb::cast(input)).c_str(), nb::repr(nb::cast(ports)).c_str());
  return index;
}

Array prepare_picture(const Model& model, const PictureLike& picture, const std::variant<size_t, std::string>& input,
                      const ResizeChoice& resize, const Channels& mean, const Channels& deviation) {
  const std::vector<Port> ports = model.inputs();
  const size_t index = index_of(input, ports);
  PictureOptions options = picture_options(resize, mean, deviation);
  if (!options.normalization) options.normalization = normalization_to_apply(model, index);
  return picture_to_array(picture, ports[index].type, options);
}

Graph graph_of(const Model& model, std::optional<int64_t> batch,
               const std::optional<std::map<std::string, Shape>>& shapes,
               const std::optional<std::map<std::string, ArrayLike>>& values) {
  GraphOptions options{.batch = batch, .shapes = shapes.value_or(std::map<std::string, Shape>{})};
  const std::vector<Port> ports = model.inputs();
  for (const auto& [name, array] : values.value_or(std::map<std::string, ArrayLike>{}))
    options.values[name] = to_tensor(array, &ports[index_of(name, ports)].type);
  const nb::gil_scoped_release released;
  return model.graph(options);
}

void add_models(nb::module_& module) {
  nb::class_<Model>(module, "Model", "A parsed TFLite or ONNX file.")
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("labels", &Model::labels, "The names of the classes, where the file carries them.")
      .def(
          "normalization",
          [](const Model& self, const std::variant<size_t, std::string>& input) {
            const auto stated = normalization_to_apply(self, index_of(input, self.inputs()));
            using Keywords = std::map<std::string, std::vector<float>>;
            return stated ? Keywords{{"mean", stated->mean}, {"std", stated->deviation}} : Keywords{};
          },
          "input"_a = 0, "The keywords `mean` and `std` that the file gives for an input's pictures, if it does.")
      .def("graph", &graph_of, nb::kw_only(), "batch"_a = nb::none(), "shapes"_a = nb::none(), "values"_a = nb::none(),
           "The network with fixed shapes. An open dimension that nothing sets is 1. `values` are for the inputs that "
           "decide a shape, such as the target of an ONNX Reshape.")
      .def("prepare", &prepare_picture, "picture"_a, "input"_a = 0, nb::kw_only(), "resize"_a = "stretch",
           "mean"_a = nb::none(), "std"_a = nb::none(),
           "`picture_to_input` for one input, with the file's own normalisation unless `mean` or `std` is given.")
      .def("__repr__", [](const Model& self) { return nb::str("<Model {}>").format(self.inputs()); });
  module.def("load_model", &load_model, "path"_a, nb::call_guard<nb::gil_scoped_release>(),
             "Opens a TFLite or ONNX file. It needs no device.");
}

std::shared_ptr<ModelSession> open_session(const Target& target, const std::filesystem::path& path,
                                           int64_t max_compilations) {
  const nb::gil_scoped_release released;
  return std::make_shared<ModelSession>(load_model(path), target.device, target.options, max_compilations);
}

ValidationReport validate_model(const ModelSession& model, const Arrays& inputs, const Arrays& expected,
                                std::optional<double> tolerance) {
  const std::vector<Tensor> tensors = inputs.is_none() ? std::vector<Tensor>{} : to_tensors(inputs, model.inputs());
  const Graph graph = model.graph_for(tensors);
  return validate_with({model.device(), model.options()}, graph, model.taken_by(graph.inputs(), tensors), expected,
                       tolerance);
}

/// The shapes of outputs follow from those of inputs, so they are known only for one choice of these.
std::vector<Port> latest_outputs(const ModelSession& model) {
  const std::vector<std::shared_ptr<SharedSession>> kept = model.kept();
  return kept.empty() ? model.model().graph().outputs() : kept.front()->session().outputs();
}

void add_model_sessions(nb::module_& module) {
  nb::class_<ModelSession> session(module, "ModelSession",
                                   "A model that is compiled for the shapes it is given. Threads may share one.");
  def_running(session);
  session.def_prop_ro("model", &ModelSession::model)
      .def_prop_ro("device", &ModelSession::device)
      .def_prop_ro("inputs", &ModelSession::inputs)
      .def_prop_ro("outputs", &latest_outputs,
                   "With the shapes of the latest run; before the first, with 1 for each open dimension.")
      .def_prop_ro("compilations", &ModelSession::kept, "The sessions that are kept, the most recently used first.")
      .def(
          "compile",
          [](ModelSession& self, const Arrays& inputs) {
            const std::vector<Tensor> tensors = to_tensors(inputs, self.inputs());
            const UsingDevice using_device;
            return self.session_for(tensors);
          },
          "inputs"_a, "The session that `run` uses for such inputs. Call it ahead to keep the first run quick.")
      .def("validate", &validate_model, "inputs"_a = nb::none(), nb::kw_only(), "expected"_a = nb::none(),
           "tolerance"_a = nb::none(), "`fusecl.validate` with this session's device and options.")
      .def("__repr__", [](const ModelSession& self) {
        return nb::str("<ModelSession {} on {}>").format(self.inputs(), self.device().info().name);
      });
  def_with_target(module, "load", open_session, "path"_a, nb::kw_only(), "max_compilations"_a = 8,
                  "Opens a TFLite or ONNX file to run. The `max_compilations` most recently used sets of input shapes "
                  "stay compiled.");
}

}  // namespace

void add_sessions(nb::module_& module) {
  add_graph_sessions(module);
  add_models(module);
  add_model_sessions(module);
}

}  // namespace fusecl::python
