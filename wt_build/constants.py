"""The figures that steer a tuning, each with its reason. A share is a part of a whole, as 0.1."""

# ---- The budget ----

# The baseline, a candidate and the winner must all be built, and the tests run twice.
BUILD_SHARE, TEST_SHARE = 0.3, 0.25
# For each --train command. And one run of the workload may take this much of the time left, which
# is far too long to tune with, but tells which budget it needs.
TRAINING_SHARE, FIRST_RUN_SHARE = 0.35, 0.5
# The baseline's runs, a few trials and the confirmation.
FEWEST_RUNS = 40
# Starting a process takes about a millisecond, which would blur anything shorter.
SHORTEST_RUN_SECONDS = 0.01
# A trimmed mean needs six rounds for an interval, which hardly narrows after 120.
FEWEST_ROUNDS, MOST_ROUNDS = 6, 120
# In fewer rounds, two slow runs can hide a gain of 10%. A noisy machine gets enough for the gain
# that the search expects, which luck may have doubled, to be this many standard errors. That may
# take this share of the budget.
WANTED_ROUNDS, CONFIRMING_ERRORS, MOST_CONFIRMING_SHARE = 12, 7.0, 0.25
# Enough to confirm a gain of 2% on a quiet machine, and to rid a winner of its idle flags.
CONFIRMING_SHARE, SHRINKING_SHARE = 0.1, 0.12
# Of the time for shrinking, what is kept for building and timing the smaller winner.
SETTLING_SHARE = 0.35
# A duel's longest time. It may end this far past the search: cut to two rounds, one slow run
# would unseat the incumbent.
DUEL_SHARE, LATE_DUEL_SHARE = 0.025, 0.01
# A real gain is worth this much of an overrun.
OVERRUN_SHARE = 0.03
# Each winner that is verified costs a whole build.
MOST_FINALISTS = 4

# ---- The hot code ----

# Units are tuned until they cover this share of the time. A smaller one's gain cannot be seen.
COVERED_SHARE, LEAST_UNIT_SHARE, MOST_HOT_UNITS = 0.95, 0.02, 12
# Program-wide choices reach further, since a short callee gains from being inlined into its caller.
REACHED_SHARE, LEAST_REACHED_SHARE, MOST_REACHED_UNITS = 0.995, 0.001, 200
# Past this many functions of one unit, only those that make up this share of its counts are tuned.
ALWAYS_TUNED_FUNCTIONS, TUNED_COUNTS_SHARE = 150, 0.999
# Below this share of the run time, no flag can give a gain that could be confirmed.
LEAST_OWN_SHARE = 0.02
# Each unit that is surveyed costs a compile before the first trial.
MOST_SURVEYED_UNITS = 4
# The share from which a function counts as hot, and can get options of its own.
HOT_FUNCTION_SHARE = 0.03
# From this share a function has profiler samples enough for the policy to learn from.
RECORDED_FUNCTION_SHARE = 0.01
# Clones triple a function's size, and each call site thins out the samples for the rest.
MOST_CLONES, MOST_SITES = 40, 6
# The share of the samples for each kind of scope, beside a unit's 1. The program has few options
# of its own, and narrow scopes have seldom won.
PROGRAM_WEIGHT, FUNCTION_WEIGHT, SITE_WEIGHT = 0.2, 0.3, 0.15
# A slower unit is not compiled again just to test the replay. The ordinary build tests it anyway.
SLOW_COMPILE_SECONDS = 1.5

# ---- Recipes ----

# A choice this likely is in the initial design. The least likely waits this share of the search.
LIKELY_ODDS, LATEST_RECIPE_SHARE = 0.3, 0.5
# Or on a large project the unlikely recipes would leave no time for samples.
RECIPES_PER_GROUP = 2
# Where a trial takes this share of the search, recipes are built in pairs to keep the cores busy.
SLOW_TRIAL_SHARE = 0.01
# Each unit that is tried with another compiler costs a trial. They are spread over this share.
MOST_SWAPPED_UNITS, SWAPPING_SHARE = 6, 0.4

# ---- Samples ----

# Above 1, since a small scope's gain is also harder to see.
SHARE_EXPONENT = 1.5
# A sample that needs new training compiles its unit three times.
ODDS_OF_RETRAINING = 0.15
# For a choice that has left the code as it was, and for taking a choice back.
ODDS_OF_IDLE_CHOICE, ODDS_OF_UNSETTING = 0.05, 0.05

# For each time that a choice has been tried at a scope, so that all get their turn early.
ODDS_OF_TRIED_CHOICE = 0.3

# ---- Screening ----

# A shorter run, or a smaller share of one, gets too few profiler samples to show a gain.
SHORTEST_SCREENED_RUN, LEAST_SCREENED_SHARE = 0.04, 0.05
# Beside the best, what a unit's share must be worth for each second of compiling it.
LEAST_SCREENED_WORTH = 0.2
# A lead is bisected anyway, so a screened sample can hold more changes than another.
SCREENING_CROWD = 1.5
# Groups of screening trials for each group that is timed as a whole.
SCREENINGS_PER_GROUP = 2
# In standard errors, and the part of a lead's gain for which a half takes its place.
LEAD_ERRORS, KEPT_BY_HALF = 2.0, 0.6
FEWEST_PROFILED_ROUNDS, MOST_PROFILED_ROUNDS = 2, 4

# ---- Timing ----

# A smaller lead is not worth a flag, and a smaller gain is what placement in memory can do.
LEAST_LEAD, LEAST_GAIN = 1.003, 1.005
# A command or holdout is slower if it is below this, and its whole interval is below 1.
LEAST_SLOWDOWN = 0.99
# The spread of two runs until five have been seen, and the least that is believed.
ASSUMED_NOISE, LEAST_NOISE = 0.04, 0.003
# How many challengers stay after each round of successive halving.
SURVIVORS = (8, 5, 4, 3, 2, 2)
# One run may be far off on a busy machine, so what was slow to build gets more before it is judged:
# this share of its building time for the first rounds, and again for a duel.
JUDGING_SHARE, MOST_OPENING_ROUNDS = 1 / 3, 6
# In standard errors. One run can be far off, so the first round gives much benefit of the doubt.
FIRST_ROUND_DOUBT = 2.5
# A duel ends early on a lead of this many standard errors, and otherwise needs this many to win.
DECISIVE_LEAD, WINNING_LEAD, MOST_DUEL_ROUNDS = 3.0, 1.5, 40
# A group's third best seldom wins a duel that the first two lost.
CHALLENGERS_PER_GROUP = 2
# The baseline is the slowest to run, and only serves to put a figure on the incumbent.
BASELINE_RATIOS = 5
# A sample is given up after this many times the incumbent's time, plus this many seconds.
TIMEOUT_FACTOR, TIMEOUT_SECONDS = 2.0, 0.1
