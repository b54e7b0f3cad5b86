"""Supervised learning: the learners, their validation and the model file that every supervised tool shares."""
