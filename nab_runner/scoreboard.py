"""NAB's published scores, as its README lists them at the pinned commit. All these runs were range-given."""

# `Corpus.digest` of the data that these scores are for.
NAB_DIGEST = "203bdcaa9c82a59aebc233325e8ce228c7945bd8b29f0034a00217dc0755ee45"

# Standard, low FP, low FN. Numenta HTM's is the top of a range of seeds; its plain-memory twin is not in the
# README, and comes from results/final_results.json.
SCOREBOARD = {
    "ARTime": (74.9, 65.1, 80.4),
    "Numenta HTM": (70.5, 62.6, 75.2),
    "CAD OSE": (69.9, 67.0, 73.2),
    "Numenta HTM, plain memory": (64.6, 56.7, 69.2),
    "earthgecko Skyline": (58.2, 46.2, 63.9),
    "KNN CAD": (58.0, 43.4, 64.8),
    "Relative Entropy": (54.6, 47.6, 58.8),
    "Random Cut Forest": (51.7, 38.4, 59.7),
    "Twitter ADVec": (47.1, 33.6, 53.5),
    "Windowed Gaussian": (39.6, 20.9, 47.4),
    "Etsy Skyline": (35.7, 27.1, 44.5),
    "Bayesian Changepoint": (17.7, 3.2, 32.2),
    "EXPoSE": (16.4, 3.2, 26.9),
    "Random": (11.0, 1.2, 19.5),
}
PROFILE_TITLES = {"standard": "standard", "reward_low_FP_rate": "low FP", "reward_low_FN_rate": "low FN"}
