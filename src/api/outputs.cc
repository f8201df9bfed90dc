#include "api/outputs.h"

#include "base/error.h"

namespace axil::api {

std::vector<NamedArray> flatten(const Outputs& outputs) {
  std::vector<NamedArray> arrays;
  for (const auto& [name, datum] : outputs) {
    if (datum.is_tensor()) arrays.push_back({name, datum.tensor().dense()});
    for (size_t i = 0; datum.is_sequence() && i < datum.sequence().size(); ++i) {
      arrays.push_back({str("{}/{}", name, i), datum.sequence()[i].dense()});
    }
  }
  return arrays;
}

}  // namespace axil::api
