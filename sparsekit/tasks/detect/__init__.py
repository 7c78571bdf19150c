"""Say when things sound. `detector.Detector` is the way in."""
