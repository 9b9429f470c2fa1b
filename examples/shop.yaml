# yaml-language-server: $schema=../deploy/policy.schema.json
apiVersion: kubetide.dev/v1
kind: ScalingPolicy
metadata: { name: shop }
spec:
  timeZone: Europe/Berlin
  targets:
    - { namespace: shop, kind: StatefulSet, order: 1 } # Ready before the Deployments wake
    - { namespace: shop, kind: Deployment, selector: "!keep-awake", order: 2 }
  windows:
    - { name: lunch, during: Mon-Fri 11:30-14:00, atLeast: 2x, lead: 15m, ramp: { steps: 3 } }
    - { name: nights, outside: Mon-Fri 07:30-20:00, atMost: 0 }
  except: { dates: [2027-01-01] }
