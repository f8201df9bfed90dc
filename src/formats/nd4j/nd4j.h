// The files of SameDiff and Deeplearning4j.
#pragma once

#include <memory>

#include "axil/ui_log.h"
#include "base/source.h"
#include "graph/importer.h"

namespace axil::nd4j {

/// Parses a SameDiff graph or a DL4J model. Null if the file is none of ND4J's. Throws for one that is, but
/// that holds no model which Axil reads.
std::shared_ptr<const ir::Importer> open(const SourcePtr& source, bool with_normalizer);

bool is_log(const Source& source);
UiLog read_log(const Source& source);
std::string serialize_log(const UiLog& log);

}  // namespace axil::nd4j
