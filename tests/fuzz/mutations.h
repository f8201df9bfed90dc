// Changes that keep a file well formed, so that it gets past the parser to what lies behind.
#pragma once

#include <string>
#include <string_view>

#include "support/dice.h"

namespace axil::fuzz {

/// `donor` is an earlier input of the same kind, from which pieces may be taken.
using Mutation = std::string (*)(std::string_view input, std::string_view donor, Dice& dice);

std::string mutate_bytes(std::string_view input, std::string_view donor, Dice& dice);
std::string mutate_protobuf(std::string_view input, std::string_view donor, Dice& dice);
std::string mutate_json(std::string_view input, std::string_view donor, Dice& dice);

}  // namespace axil::fuzz
