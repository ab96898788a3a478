"""What happens once there is a finding: alerts, events, rulings and quarantines."""
