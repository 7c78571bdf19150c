"""Find what a recording suffers from, and chain the jobs that mend it. `cleaning.Cleaning` is the way in."""
