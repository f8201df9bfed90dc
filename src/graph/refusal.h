// How a translation says that it cannot go on.
#pragma once

#include "graph/builder.h"

namespace axil::ir {

/// The file is valid, but asks for something that Axil does not have. The importer leaves an Unsupported node
/// in its place, so the message is an item of a list, such as "SimpleRnn with layer normalisation".
class Refusal : public NodeError {
 public:
  explicit Refusal(const std::string& what) : NodeError(what, ErrorKind::Unsupported) {}
};

template <class... Args>
[[noreturn]] void refuse(Format<Args...> what, const Args&... args) {
  throw Refusal(str<Args...>(what, args...));
}

}  // namespace axil::ir
