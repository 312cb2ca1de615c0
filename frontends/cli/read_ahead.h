// Making a sequence's items on other threads, ahead of their use.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace fusecl::cli {

/// Calls `make(0)` to `make(count - 1)` on a thread for each core. They stay at most `lead` items, and one each, ahead
/// of the reader, which bounds the memory.
template <class Item>
class ReadAhead {
 public:
  ReadAhead(size_t count, size_t lead, std::function<Item(size_t)> make) : count_(count), make_(std::move(make)) {
    const size_t threads = std::min<size_t>(std::max(std::thread::hardware_concurrency(), 1U), count);
    lead_ = lead + threads;
    while (workers_.size() < threads) workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  /// The next item in order, or what making it threw.
  Item next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return begun_ > taken_; });
    std::future<Item> item = std::move(items_.extract(taken_++).mapped());
    lock.unlock();
    changed_.notify_all();
    return item.get();
  }

 private:
  void work(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, stop, [&] { return begun_ < std::min(taken_ + lead_, count_); });
      if (stop.stop_requested()) return;
      const size_t index = begun_++;
      std::packaged_task<Item(size_t)> task(make_);
      items_[index] = task.get_future();
      lock.unlock();
      changed_.notify_all();
      task(index);
    }
  }

  size_t count_;
  size_t lead_ = 0;
  std::function<Item(size_t)> make_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t begun_ = 0;
  size_t taken_ = 0;
  std::map<size_t, std::future<Item>> items_;
  /// Last, so that they stop before the rest goes.
  std::vector<std::jthread> workers_;
};

}  // namespace fusecl::cli
