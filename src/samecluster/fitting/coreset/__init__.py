"""The paper's method: estimate OPT, grow a quad tree, round its weights, and call an oracle."""
