# For clusters that never had kube-metrics-adapter. One that has its definition needs no other.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scalingschedules.zalando.org
spec:
  group: zalando.org
  scope: Namespaced
  names:
    kind: ScalingSchedule
    plural: scalingschedules
    singular: scalingschedule
    shortNames: [sched, schedule]
    categories: [all]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Active, type: boolean, jsonPath: .status.active }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: A metric that follows the clock, for the HPAs of its namespace.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [schedules]
              properties:
                scalingWindowDurationMinutes:
                  description: The length of the ramp before and after each entry. 0 is no ramp; unset is the default.
                  type: integer
                  format: int64
                schedules:
                  description: The entries. Where they overlap, the highest value counts.
                  type: array
                  items:
                    type: object
                    required: [type, value]
                    properties:
                      type:
                        description: OneTime needs date, and Repeating needs period.
                        type: string
                        enum: [OneTime, Repeating]
                      value:
                        description: An HPA asks for this divided by its averageValue, rounded up.
                        type: integer
                        format: int64
                      durationMinutes:
                        description: How long it lasts. Beside endDate or endTime, the later end counts.
                        type: integer
                      date:
                        description: When a OneTime entry starts.
                        type: string
                        format: date-time
                      endDate:
                        description: When a OneTime entry ends.
                        type: string
                        format: date-time
                      period:
                        description: When a Repeating entry applies.
                        type: object
                        required: [days, startTime, timezone]
                        properties:
                          days:
                            description: The days on which it starts.
                            type: array
                            items:
                              type: string
                              enum: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]
                          startTime:
                            description: HH:MM.
                            type: string
                            pattern: '([01][0-9]|2[0-3]):[0-5][0-9]'
                          endTime:
                            description: HH:MM. A time before startTime is on the next day.
                            type: string
                            pattern: '([01][0-9]|2[0-3]):[0-5][0-9]'
                          timezone:
                            description: A zone such as Europe/Berlin. Empty is the default zone.
                            type: string
            status:
              type: object
              properties:
                active:
                  description: Whether an entry or one of its ramps is under way.
                  type: boolean
                  default: false
