"""What is kept between runs and shared between processes, and who is told of a finding.

`runs` serves `scan` and `audit`; `monitor` serves the sensor and the server. Both append facts to
the `log` and hand each judgement to `recording`, which stores, quarantines and alerts in one
transaction. Everything lives in one `database`, sealed under the state's key.
"""
