# The requests a second that the shop must be ready for. The two repeating entries cover the whole day.
apiVersion: zalando.org/v1
kind: ScalingSchedule
metadata:
  name: traffic
  namespace: default
spec:
  scalingWindowDurationMinutes: 30
  schedules:
    - type: Repeating
      value: 600
      period:
        days: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]
        startTime: '07:00'
        endTime: '22:00'
        timezone: Europe/Berlin
    - type: Repeating
      value: 300
      period:
        days: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]
        startTime: '22:00'
        endTime: '07:00'
        timezone: Europe/Berlin
    - type: OneTime
      value: 1500
      date: '2027-11-26T00:00:00+01:00'
      durationMinutes: 1440
