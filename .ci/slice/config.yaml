# The study that .ci/slice/run retrains: real data, at budgets that suit CI and decide no claim.
models: [centre, knn, wknn, robust, mhsa-ec]

csi:
  polyu:
    models: [centre, knn, robust]
    origins: 2
    train_packets: 2
    validation_packets: 2
    test_packets: 4
    seeds: 2
    trials: 0
    network: {epochs: 6, patience: 3}
    beside: false
    experiments: []
  fudan:
    models: [centre, wknn, mhsa-ec]
    train_packets: 4
    validation_packets: 4
    test_packets: 4
    seeds: 3  # the only network here, so its own seeds must give its spread
    trials: 0
    network: {epochs: 6, patience: 3, learning_rate: 0.0025}
    beside: false
    experiments: []

sites:
  mall2:
    knn_trials: 2
    learner_trials: 0
    tracker_epochs: 4
    calibration_folds: 1
    network_epochs: 5
    network_copies: 1
    trees: 10
    joined_walks: 0
