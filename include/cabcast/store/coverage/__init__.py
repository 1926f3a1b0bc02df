"""Which time is known, closed or unknown. Every reader and the forecaster ask here.

- A day that has rows is known, and a zone with no rows on it had zero (`known_days`).
- An empty day inside an export is zero if the fleet is so small that chance explains it.
- An empty weekday, holiday or season that is empty each time is closed, and zero (`closures`).
- Any other empty day is unknown.
- A day whose data starts, stops or breaks off in usually busy hours is partial (`partial_days`).
- A few days with hardly any rows, between whole ones, are an outage and unknown (`outages`).
- While one feed is silent and others are not, the zones that it serves are unknown (`absences`).
  One that is far later than it has ever been has closed.
- The newest steps are unknown until nearly all of their trips have arrived (`recent`).
- A zone's zeros are chance until too many usual pickups have failed to come. It is then closed,
  and those days say nothing of its level of demand (`closures`).
"""
