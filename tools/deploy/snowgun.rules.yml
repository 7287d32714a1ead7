# Prometheus rules for a scrape job named "snowgun". Change the links if you host the runbook.
groups:
  - name: snowgun
    rules:
      - alert: SnowgunDown
        expr: up{job="snowgun"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgundown
      - alert: SnowgunNotReady
        expr: snowgun_ready == 0 and snowgun_draining == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot issue in some stream"
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunnotready
      - alert: SnowgunServerSetAside
        expr: snowgun_gateway_server_set_aside > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} will not use {{ $labels.server }}, which could repeat ids"
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunserversetaside
      # The daemon decides the rest, and gives each its severity as a label.
      - alert: SnowgunRenewalFailing
        expr: max without (alert) (snowgun_alert{alert="SnowgunRenewalFailing"})
        annotations:
          summary: The store is away; each stream goes on for snowgun_cover_seconds
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunrenewalfailing
      - alert: SnowgunLeaseLost
        expr: max without (alert) (snowgun_alert{alert="SnowgunLeaseLost"})
        annotations:
          summary: A host lost its lease
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunleaselost
      - alert: SnowgunStoreRolledBack
        expr: max without (alert) (snowgun_alert{alert="SnowgunStoreRolledBack"})
        annotations:
          summary: The store was restored or wiped; nothing is issued
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunstorerolledback
      - alert: SnowgunRecoveryUnfinished
        expr: max without (alert) (snowgun_alert{alert="SnowgunRecoveryUnfinished"})
        annotations:
          summary: The store was recovered, and waits until its hosts are accounted for
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunrecoveryunfinished
      - alert: SnowgunCounterOverlap
        expr: max without (alert) (snowgun_alert{alert="SnowgunCounterOverlap"})
        annotations:
          summary: A recovery's margin was too small; some values may have been given twice
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowguncounteroverlap
      - alert: SnowgunWrongStore
        expr: max without (alert) (snowgun_alert{alert="SnowgunWrongStore"})
        annotations:
          summary: A host finds no store, or one that is not its own; that host issues nothing
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunwrongstore
      - alert: SnowgunStreamUnnamed
        expr: max without (alert) (snowgun_alert{alert="SnowgunStreamUnnamed"})
        annotations:
          summary: A stored stream is served by no host
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunstreamunnamed
      - alert: SnowgunStoreFilling
        expr: max without (alert) (snowgun_alert{alert="SnowgunStoreFilling"})
        annotations:
          summary: The store will be full within two weeks, or is nearly full
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunstorefilling
      - alert: SnowgunStoreOutOfSpace
        expr: max without (alert) (snowgun_alert{alert="SnowgunStoreOutOfSpace"})
        annotations:
          summary: The store, or a host's state directory, is out of space
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunstoreoutofspace
      - alert: SnowgunPoolFull
        expr: max without (alert) (snowgun_alert{alert="SnowgunPoolFull"})
        annotations:
          summary: A core can find no free range
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunpoolfull
      - alert: SnowgunRangeAhead
        expr: max without (alert) (snowgun_alert{alert="SnowgunRangeAhead"})
        annotations:
          summary: Some workers have ceilings far ahead
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunrangeahead
      - alert: SnowgunStreamConflict
        expr: max without (alert) (snowgun_alert{alert="SnowgunStreamConflict"})
        annotations:
          summary: A host refuses a stream because of what is recorded
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunstreamconflict
      - alert: SnowgunClockStepped
        expr: max without (alert) (snowgun_alert{alert="SnowgunClockStepped"})
        annotations:
          summary: The wall clock has stepped
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunclockstepped
      - alert: SnowgunClockApart
        expr: max without (alert) (snowgun_alert{alert="SnowgunClockApart"})
        annotations:
          summary: A clock is far from the other hosts' clocks
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunclockapart
      - alert: SnowgunCapacityHigh
        expr: max without (alert) (snowgun_alert{alert="SnowgunCapacityHigh"})
        annotations:
          summary: A core uses over 80% of its range
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowguncapacityhigh
      - alert: SnowgunCounterHigh
        expr: max without (alert) (snowgun_alert{alert="SnowgunCounterHigh"})
        annotations:
          summary: A counter has used 80% of its values
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowguncounterhigh
      - alert: SnowgunCounterPaced
        expr: max without (alert) (snowgun_alert{alert="SnowgunCounterPaced"})
        annotations:
          summary: A counter is used too fast to last, so requests are being refused
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowguncounterpaced
      - alert: SnowgunCounterEnding
        expr: max without (alert) (snowgun_alert{alert="SnowgunCounterEnding"})
        annotations:
          summary: A counter will run out within a month at its present rate
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowguncounterending
      - alert: SnowgunUnsignedTraffic
        expr: max without (alert) (snowgun_alert{alert="SnowgunUnsignedTraffic"})
        annotations:
          summary: Datagrams keep coming without a good signature
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgununsignedtraffic
      - alert: SnowgunForbiddenTraffic
        expr: max without (alert) (snowgun_alert{alert="SnowgunForbiddenTraffic"})
        annotations:
          summary: The client {{ $labels.client }} keeps asking for a stream that it may not use
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunforbiddentraffic
      - alert: SnowgunLayoutEnding
        expr: max without (alert) (snowgun_alert{alert="SnowgunLayoutEnding"})
        annotations:
          summary: A layout ends within a year
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunlayoutending
      - alert: SnowgunCoreStalled
        expr: max without (alert) (snowgun_alert{alert="SnowgunCoreStalled"})
        annotations:
          summary: A poll core has stalled
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowguncorestalled
      - alert: SnowgunThreadStalled
        expr: max without (alert) (snowgun_alert{alert="SnowgunThreadStalled"})
        annotations:
          summary: The control thread {{ $labels.thread }} has stalled
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunthreadstalled
      - alert: SnowgunLinkDown
        expr: max without (alert) (snowgun_alert{alert="SnowgunLinkDown"})
        annotations:
          summary: The DPDK port has no link
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunlinkdown
      - alert: SnowgunBondMemberDown
        expr: max without (alert) (snowgun_alert{alert="SnowgunBondMemberDown"})
        annotations:
          summary: The bond's member {{ $labels.member }} carries no traffic
          runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunbondmemberdown
