// A comparison as the acceptance of a delivery: how deeply each node was tested, how it meets the order, and whether it
// is accepted.
#pragma once

#include "compare/machine.hpp"

namespace gpuvet::compare {

/// A passive run after a burn must not undo the burn. So the latest run takes over the deeper level of an earlier run
/// on the same GPUs, and the lines of the order that only the earlier run could check.
void credit_earlier_testing(const Profile& earlier, Profile& now);

/// The lines of all machines, merged. Empty if none was held to an order.
std::optional<std::vector<OrderLine>> order_lines_of(const std::vector<Machine>& machines);

/// Lists the hosts that were tested less deeply than others as not seen, and remarks on it in their rows.
void note_shallow_levels(std::vector<ComparedHost>& hosts, verdict::Findings& findings);

/// What a machine's row should say of waivers, and of keys of the order that were not checked.
std::vector<std::string> remarks_on(const Profile& profile);

Acceptance acceptance_of(const ComparedHost& host);

}  // namespace gpuvet::compare
