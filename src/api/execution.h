// Running a model's program, for Model and Session.
#pragma once

#include "api/state.h"

namespace axil::api {

/// Does `work` under the model's memory limit and the interrupt, and blames its errors on the input.
void as_a_run(const Model::State& model, const Interrupt& interrupt, FunctionRef<void()> work);

/// `inputs` are in the model's order. The results may share memory with them.
std::vector<Datum> execute(const Model::State& model, std::vector<Datum> inputs, runtime::Profile* profile,
                           runtime::CacheLoan* loan = nullptr);

/// Throws unless the model takes this as that input, whatever the others are.
void check_fits(const Model::State& model, const Value& input, const Datum& datum);

/// A copy, unless nothing else refers to the tensor's memory.
Tensor unshared(const Tensor& tensor);
/// A result as users get it: with memory of its own, and with its layout.
Datum as_output(const Value& output, const Datum& datum);

}  // namespace axil::api
