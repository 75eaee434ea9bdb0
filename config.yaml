# The config of `snakemake --cores 8 reports/all`. docs/running.md describes every key; an unknown
# key is an error. A dataset that is not in data/ is skipped, and the report says so.

csi:
  sim-lab:
    train_packets: 7
    tuning_packets: 3
    validation_packets: 6
    test_packets: 6
    seeds: 2
    trials: 2
    network: {epochs: 8, patience: 3}
    beside: false
    experiments: [random]
  sim-office:
    train_packets: 4  # with fewer, the networks stall and are trained twice
    validation_packets: 2
    test_packets: 4
    seeds: 2
    trials: 0  # sim-lab exercises the tuning
    network: {epochs: 8, patience: 3, batch_size: 32, learning_rate: 0.001}
    beside: false
    experiments: [depths]
  polyu:
    origins: 4
    train_packets: 4
    validation_packets: 8
    test_packets: 8
    seeds: 1
    trials: 4
    network: {epochs: 12, patience: 4}
    experiments: [random, robust, features, survey-size]
  csu:
    train_packets: 1200
    unsurveyed_packets: 60
    tuning_packets: 100
    validation_packets: 40
    test_packets: 60
    seeds: 1
    trials: 3
    network: {epochs: 5, patience: 3, batch_size: 64}
    experiments: [robust]
    experiment_split: beside  # no model locates csu's held-out points, which are its headline
  fudan:
    train_packets: 20
    tuning_packets: 10
    validation_packets: 20
    test_packets: 20
    seeds: 1
    trials: 4
    network: {epochs: 12, patience: 4}
    beside: false  # each point has one capture, so a test at the surveyed points would leak
    experiments: [random, robust]
  fudan-4ap:
    like: fudan
    transmitters: [AP1, AP4, AP7, AP10]  # every third, chosen before any result
    experiments: []
  # The paper's own setting, which carries the primary tests. Each fold leaves out one person.
  hwild-conference: &hwild
    train_packets: 400  # a walk
    tuning_packets: 200
    validation_packets: 100
    test_packets: 200
    seeds: 2
    trials: 4
    network: {epochs: 6, patience: 3}
    beside: false
    experiments: [random, depths, ablations, null-control, budget]
  hwild-laboratory:
    <<: *hwild
    experiments: [depths, ablations, null-control]
  # These two rooms test only the main claims, which halves their cost.
  hwild-office: &hwild-main-claims
    <<: *hwild
    experiments: [one-layer, null-control]
  hwild-lounge:
    <<: *hwild-main-claims
    train_packets: 240  # a fold trains on ten walks, where the other rooms have six
    tuning_packets: 120
  # `make paper-size` adds this one. A packet costs 15 times as much, so its budget is smaller.
  hwild-conference-paper-size:
    paper_size_of: hwild-conference
    models: [centre, cnn1d, confi, mhsa, mhsa-ec]
    train_packets: 250
    validation_packets: 50
    network: {epochs: 4}
    experiments: [one-layer]
  # Your own captures:
  # my-room: {sheet: captures/sheet.csv}

sites:
  sim-mall:
    knn_trials: 5
    learner_trials: 0
    tracker_epochs: 15
    calibration_folds: 1
    network_epochs: 20
    network_copies: 1
    trees: 40
    joined_walks: 2
    escalator_walks: 10
  mall1: {knn_trials: 24}
  mall2: {knn_trials: 24}
  ipin2023: {knn_trials: 0}  # as `indoorlab survey` trains it
  # Your own traces:
  # my-mall: {site: traces/my-mall}

# Tables of signal strengths, each with its official split.
rssi:
  uji: {}
  tampere: {}
  cetc331: {}
  hcxy: {}
  syl: {}
  dsi1: {}
  lib1: {}
  lib2: {}
  tut1: {}
  tut2: {}
  tut5: {}
  tut6: {}
  tut7: {}

device: cpu
