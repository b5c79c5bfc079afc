"""From games to new weights: samples, the replay buffer, batches, losses and the learner."""
