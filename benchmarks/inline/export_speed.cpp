// Times both exports on the same rows, in alternating rounds. Built by export_speed.py.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "inline_predict.h"

double ApplyCatboostModel(const std::vector<float>& features);

template <typename Rows, typename Decide>
static double nanoseconds_per_call(const Rows& rows, long& accepted, Decide decide) {
    accepted = 0;
    auto start = std::chrono::steady_clock::now();
    for (const auto& row : rows) accepted += decide(row);
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    return taken.count() / rows.size();
}

int main() {
    std::vector<std::vector<int>> integers;
    std::vector<std::vector<float>> floats;
    std::vector<int> row(WT_FEATURE_COUNT);
    while (fread(row.data(), sizeof(int), row.size(), stdin) == row.size()) integers.push_back(row);
    for (const auto& each : integers) floats.emplace_back(each.begin(), each.end());

    for (int round = 0; round < 9; round++) {
        long ours, theirs;
        double our_time = nanoseconds_per_call(
            integers, ours, [](const auto& each) { return wt_should_inline(each.data()); });
        double their_time = nanoseconds_per_call(floats, theirs, [](const auto& each) {
            return ApplyCatboostModel(each) * WT_INLINE_SCALE > WT_INLINE_THRESHOLD - 0.5;
        });
        if (ours != theirs) return 1;
        printf("%f %f\n", our_time, their_time);
    }
}
