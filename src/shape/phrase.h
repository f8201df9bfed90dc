// Text about sizes, in which the formulas can still be simplified or evaluated.
#pragma once

#include <span>
#include <string>

#include "axil/dim.h"
#include "base/error.h"
#include "base/function_ref.h"

namespace axil {

class Phrase {
 public:
  /// As str(), but a Dim or a shape among the arguments is kept as it is.
  template <class... Args>
  static Phrase of(Format<Args...> format, const Args&... args) {
    Phrase phrase;
    phrase.text_ = fmt::format(format, phrase.part(args)...);
    return phrase;
  }

  Phrase& operator+=(std::string_view more) {
    text_ += more;
    return *this;
  }

  /// The text, with `shown(size)` in the place of each size.
  std::string spell(FunctionRef<Dim(const Dim&)> shown) const;

 private:
  template <class T>
  decltype(auto) part(const T& value) {
    if constexpr (std::is_same_v<T, Dim> || std::is_convertible_v<const T&, std::span<const Dim>>) {
      return keep(value);
    } else {
      return detail::printable(value);
    }
  }

  /// These return what stands for their argument in the text.
  std::string keep(const Dim& size);
  std::string keep(std::span<const Dim> shape);

  std::string text_;
  Dims sizes_;
};

std::string to_string(const Phrase& phrase);

}  // namespace axil
