"""Split a recording into parts that add up to it. `separator.Separator` is the way in."""
