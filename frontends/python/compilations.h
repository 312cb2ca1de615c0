// Sessions that threads may share, and a model's most recent ones. Nothing here touches Python.
#pragma once

#include <fusecl/model.h>
#include <fusecl/session.h>

#include <list>
#include <mutex>

namespace fusecl::python {

/// A session on which threads take turns.
class SharedSession {
 public:
  explicit SharedSession(Session session) : session_(std::move(session)) {}

  /// Returns `work(session)`, which has the session to itself.
  template <class Work>
  auto use(const Work& work) {
    const std::scoped_lock lock(mutex_);
    return work(session_);
  }
  /// For what never changes: the ports and the inspection.
  const Session& session() const { return session_; }

 private:
  std::mutex mutex_;
  Session session_;
};

/// A model that is compiled for the shapes it is given. Any number of threads may use it.
///
/// `inputs` is always one tensor for each input of the model.
class ModelSession {
 public:
  /// Throws `InvalidError` if `capacity`, the most compilations to keep, is below 1.
  ModelSession(Model model, Device device, CompileOptions options, int64_t capacity);

  const Model& model() const { return model_; }
  const std::vector<Port>& inputs() const { return ports_; }
  const Device& device() const { return device_; }
  const CompileOptions& options() const { return options_; }

  Graph graph_for(const std::vector<Tensor>& inputs) const;
  /// Compiles, unless the session for such inputs was kept. It stays valid when it is no longer kept.
  std::shared_ptr<SharedSession> session_for(const std::vector<Tensor>& inputs);
  /// Those of `inputs` that a graph with the ports `taken` reads. The others decide a shape, and are its constants.
  std::vector<Tensor> taken_by(const std::vector<Port>& taken, const std::vector<Tensor>& inputs) const;
  /// The sessions that are kept, the most recently used first.
  std::vector<std::shared_ptr<SharedSession>> kept() const;

 private:
  struct Compilation {
    std::vector<Shape> shapes;
    /// The values of the inputs that decide a shape, by index.
    std::map<size_t, Tensor> values;
    std::shared_ptr<SharedSession> session;

    bool serves(const std::vector<Tensor>& inputs) const;
  };

  std::shared_ptr<SharedSession> find(const std::vector<Tensor>& inputs);

  Model model_;
  std::vector<Port> ports_;
  Device device_;
  CompileOptions options_;
  int64_t capacity_;

  /// Apart from `mutex_`, so that shapes which are compiled already keep running meanwhile.
  std::mutex compiling_;
  mutable std::mutex mutex_;
  std::list<Compilation> compilations_;
};

}  // namespace fusecl::python
