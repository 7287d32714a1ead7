#include "control/os/log_queue.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <thread>

namespace snowgun {
namespace {

constexpr Nanos most_wait_in_a_second = 50ms;

bool write_whole(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t count = write(descriptor, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

LogQueue& LogQueue::start(int descriptor) {
  auto* queue = new LogQueue(descriptor);
  // The thread inherits the mask, and must not take a signal that the program waits for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(&LogQueue::run, queue).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return *queue;
}

void LogQueue::push(std::string line) {
  std::unique_lock lock(mutex_);
  if (bytes_ + line.size() > max_bytes) {
    ++dropped_;
    return;
  }
  bytes_ += line.size();
  lines_.push_back(std::move(line));
  pushed_.notify_one();

  const Clock::time_point now = Clock::now();
  if (now - second_began_ >= 1s) {
    second_began_ = now;
    waited_ = {};
  }
  if (is_behind_ || waited_ >= most_wait_in_a_second) return;
  is_behind_ =
      !emptied_.wait_for(lock, most_wait_in_a_second - waited_, [&] { return lines_.empty(); });
  waited_ += Clock::now() - now;
}

void LogQueue::flush(Nanos patience) {
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, patience, [&] { return lines_.empty(); });
}

std::uint64_t LogQueue::dropped() const {
  const std::lock_guard lock(mutex_);
  return dropped_;
}

void LogQueue::run() {
  pthread_setname_np(pthread_self(), "log");
  for (std::unique_lock lock(mutex_);;) {
    pushed_.wait(lock, [&] { return !lines_.empty(); });
    const std::string& line = lines_.front();
    lock.unlock();
    const bool written = write_whole(descriptor_, line);
    lock.lock();
    dropped_ += written ? 0 : 1;
    bytes_ -= line.size();
    lines_.pop_front();
    if (!lines_.empty()) continue;
    is_behind_ = false;
    emptied_.notify_all();
  }
}

}  // namespace snowgun
