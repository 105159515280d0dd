"""Several learners on one model's rows, and the mixture of their forecasts."""
