# yaml-language-server: $schema=../deploy/policy.schema.json
apiVersion: kubetide.dev/v1
kind: ScalingPolicy
metadata: { name: sale }
spec:
  timeZone: Europe/Berlin
  maxLead: 20m
  targets:
    - { namespace: shop, kind: Deployment, name: checkout }
  windows:
    - { name: sale, from: 2027-11-26T08:00, until: 2027-11-27T00:00, atLeast: 89, lead: auto }
