# For `promtool test rules`. The server `well` must raise nothing.
rule_files: [../../docs/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="seqmark", instance="well"}', values: 1x30 }
      - { series: 'up{job="seqmark", instance="dead"}', values: 1x4 0x25 }
      - { series: 'seqmark_ready{job="seqmark", instance="well"}', values: 1x30 }
      - { series: 'seqmark_ready{job="seqmark", instance="cut-off"}', values: 1x4 0x25 }
      - { series: 'seqmark_ready{job="seqmark", instance="behind"}', values: 1x4 0x25 }
      - { series: 'seqmark_store_gone_back{job="seqmark", instance="cut-off"}', values: 0x30 }
      - { series: 'seqmark_store_gone_back{job="seqmark", instance="behind"}', values: 0x4 1x25 }
      - { series: 'seqmark_sequence_warning{job="seqmark", instance="a", sequence="o", warning="exhausted"}', values: _x5 1x25 }
      - { series: 'seqmark_sequence_warning{job="seqmark", instance="b", sequence="o", warning="exhausted"}', values: _x5 1x25 }
      - { series: 'seqmark_sequence_warning{job="seqmark", instance="a", sequence="p", warning="running-out"}', values: 1x30 }
      - { series: 'seqmark_column_problems{job="seqmark", instance="a", sequence="o", problem="ahead"}', values: _x5 2x25 }
      - { series: 'seqmark_column_problems{job="seqmark", instance="a", sequence="p", problem="narrow"}', values: 1x30 }
      - { series: 'seqmark_refused_total{job="seqmark", instance="a", sequence="o", token="t", code="denied"}', values: 0+5x30 }
      - { series: 'seqmark_refused_total{job="seqmark", instance="a", sequence="once", token="t", code="denied"}', values: 0x21 1x8 }
      - { series: 'seqmark_backup_age_seconds{job="seqmark", instance="a"}', values: 7000+60x30 }
      - { series: 'seqmark_backup_interval_seconds{job="seqmark", instance="a"}', values: 3600x30 }
      - { series: 'seqmark_backup_age_seconds{job="covered", instance="a"}', values: 9000+60x30 }
      - { series: 'seqmark_backup_interval_seconds{job="covered", instance="a"}', values: 3600x30 }
      - { series: 'seqmark_backup_age_seconds{job="covered", instance="b"}', values: 0+60x30 }
      - { series: 'seqmark_backup_interval_seconds{job="covered", instance="b"}', values: 3600x30 }
      - { series: 'seqmark_draw_wait_seconds_bucket{instance="well", le="0.25"}', values: 0+1000x30 }
      - { series: 'seqmark_draw_wait_seconds_bucket{instance="well", le="1.0"}', values: 0+1001x30 }
      - { series: 'seqmark_draw_wait_seconds_bucket{instance="well", le="+Inf"}', values: 0+1001x30 }
      - { series: 'seqmark_draw_wait_seconds_bucket{instance="slow", le="0.25"}', values: 0+900x30 }
      - { series: 'seqmark_draw_wait_seconds_bucket{instance="slow", le="1.0"}', values: 0+1000x30 }
      - { series: 'seqmark_draw_wait_seconds_bucket{instance="slow", le="+Inf"}', values: 0+1000x30 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertstate, job) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { value: 1, labels: '{alertname="SeqmarkDown", severity="critical", instance="dead"}' }
          - { value: 1, labels: '{alertname="SeqmarkNotReady", severity="critical", instance="cut-off"}' }
          - { value: 1, labels: '{alertname="SeqmarkStoreGoneBack", severity="critical"}' }
          - { value: 1, labels: '{alertname="SeqmarkSequenceRefuses", severity="critical", sequence="o", warning="exhausted"}' }
          - { value: 1, labels: '{alertname="SeqmarkSequenceRunningOut", severity="warning", sequence="p", warning="running-out"}' }
          - { value: 1, labels: '{alertname="SeqmarkDrawsRefused", severity="warning", sequence="o", token="t", code="denied"}' }
          - { value: 1, labels: '{alertname="SeqmarkColumnAhead", severity="critical", sequence="o"}' }
          - { value: 1, labels: '{alertname="SeqmarkColumnInDoubt", severity="warning", sequence="p", problem="narrow"}' }
          - { value: 1, labels: '{alertname="SeqmarkBackupTooOld", severity="warning"}' }
          - { value: 1, labels: '{alertname="SeqmarkDrawsWait", severity="warning", instance="slow"}' }
  - interval: 1m
    input_series:
      - series: seqmark_store_healed_timestamp_seconds{job="ids", instance="a"}
        values: "_x9 600x120"
      - series: seqmark_machines_without_witness{job="ids", instance="a"}
        values: "0x9 1 0x120"
    alert_rule_test:
      - { eval_time: 5m, alertname: SeqmarkStoreHealed }
      - { eval_time: 5m, alertname: SeqmarkMachineWithoutWitness }
      - eval_time: 30m
        alertname: SeqmarkStoreHealed
        exp_alerts:
          - exp_labels: { severity: warning, job: ids }
            exp_annotations:
              summary: "The store went back, and the servers healed it. Run `seqmark status` to see why."
      - eval_time: 30m
        alertname: SeqmarkMachineWithoutWitness
        exp_alerts:
          - exp_labels: { severity: warning, job: ids }
            exp_annotations:
              summary: "A machine draws with no witness, so the store could not heal. `seqmark witness list` names it."
      - { eval_time: 80m, alertname: SeqmarkStoreHealed }
      - { eval_time: 80m, alertname: SeqmarkMachineWithoutWitness }
  - interval: 1m
    input_series:
      - { series: 'seqmark_supply_keys_left{job="ids", column="well"}', values: 9000x30 }
      - { series: 'seqmark_supply_keys_left{job="ids", column="dry"}', values: 9000x4 0x25 }
      - { series: 'seqmark_supply_seconds_left{job="ids", column="well"}', values: 90000x30 }
      - { series: 'seqmark_supply_seconds_left{job="ids", column="low"}', values: 9000x30 }
      - { series: 'seqmark_supply_failing{job="ids", column="well"}', values: 0x30 }
      - { series: 'seqmark_supply_failing{job="ids", column="locked"}', values: 1x30 }
      - { series: 'seqmark_supply_went_back_timestamp_seconds{job="ids", column="well"}', values: -90000x30 }
      - { series: 'seqmark_supply_went_back_timestamp_seconds{job="ids", column="promoted"}', values: 60x30 }
    promql_expr_test:
      - expr: count by (alertname, column) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { value: 1, labels: '{alertname="SeqmarkSupplyDry", column="dry"}' }
          - { value: 1, labels: '{alertname="SeqmarkSupplyLow", column="low"}' }
          - { value: 1, labels: '{alertname="SeqmarkSupplyFailing", column="locked"}' }
          - { value: 1, labels: '{alertname="SeqmarkSupplyWentBack", column="promoted"}' }
