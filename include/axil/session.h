#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "axil/model.h"

#pragma GCC visibility push(default)
namespace axil {

/// A model together with the state that it carries from run to run, such as a decoder's cache or the memory
/// of an LSTM. Model::session() makes one. Sessions share their model's weights.
///
/// The state starts as zeros, and a cache as empty. A run that fails or is cancelled leaves it as it was. A
/// session serves one thread at a time, and refuses a second.
class Session {
 public:
  struct State;
  explicit Session(std::unique_ptr<State> state);
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// The model's, without the state.
  const std::vector<Value>& inputs() const;
  const std::vector<Value>& outputs() const;
  const StatePairs& pairs() const;

  /// Takes and gives all but the state.
  Outputs run(const Inputs& inputs, const Interrupt& interrupt = {});

  /// A copy of the state, by the names of its inputs. What has had no run and no set_state() is left out.
  Inputs state() const;
  /// Replaces the parts that `state` names with copies of its tensors.
  void set_state(const Inputs& state);
  /// Back to the start.
  void reset();
  /// A session with the same state, which goes its own way from here.
  Session copy() const;
  /// False if some state does not keep its earlier positions, as with an LSTM or a sliding window.
  bool can_truncate() const;
  /// Keeps the first `length` positions of each cache.
  void truncate(int64_t length);

 private:
  std::unique_ptr<State> state_;
};

}  // namespace axil
#pragma GCC visibility pop
