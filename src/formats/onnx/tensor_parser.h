#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/unpacking.h"
#include "formats/onnx/proto.h"

namespace axil::onnx {

/// Turns the tensor messages of one file into constants that read their elements when they are loaded.
class TensorParser {
 public:
  /// `file` is the view that Source::scan() or scan_skeleton() gives. Every message must be a part of it.
  TensorParser(SourcePtr source, std::string_view file)
      : source_(std::move(source)), file_(file), sparse_limit_(*source_) {}

  TensorProto dense(std::string_view message);
  TensorProto sparse(std::string_view message);

 private:
  struct Header;

  ir::ConstantPtr locate(const Header& header, std::string_view message);
  ir::ConstantPtr external(const Header& header);
  uint64_t offset_of(std::string_view part) const {
    return static_cast<uint64_t>(part.data() - file_.data());
  }

  SourcePtr source_;
  std::string_view file_;
  UnpackingLimit sparse_limit_;

  std::map<std::string, SourcePtr> data_files_;
};

}  // namespace axil::onnx
