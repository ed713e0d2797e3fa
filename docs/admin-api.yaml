openapi: 3.0.3
info:
  title: weir admin API
  version: "1"
  description: >-
    Any broker answers for the whole cluster, except where a route says "this node". The shapes are
    Redpanda's. While a node starts or stops, every route answers 503. A change that answers 504 may
    still take effect.


    With `admin_api_require_auth`, each route asks for its `x-permission`. `public` needs nothing.
    `user` needs a login, by Basic or Bearer as `http_authentication` allows. `caller` does too, and
    also without that property. `observer` needs a user whom an ACL lets describe the cluster, or a
    superuser: these routes only read, but name topics, groups or clients. `superuser` needs one of
    `superusers`. `deployer` needs one of those, or [an ACL on the transform](transforms.md#rights).
    A missing or wrong login gets 401, and a missing right 403. Until a request has
    passed that check, it gets 10 seconds and little more than 4 KiB of its body is kept. A request
    other than GET gets 403 if a browser says that a page of another origin sent it. So does a
    browser without a login that uses an [unknown host name](console.md#host-names). The routes under
    `/console` are the [console](console.md)'s own, and may change.


    The routes of `/redpanda.core.admin.v2` are unary ConnectRPC methods. They take
    `application/proto` or `application/json`, and answer in the same. A number after a field's name
    is its number in protobuf. A refusal is JSON, with Connect's name for it as `code`.
security: [{}, {basic: []}, {bearer: []}]
servers:
  - url: http://127.0.0.1:9644
paths:
  /v1/status/ready:
    get:
      x-permission: public
      summary: Whether this node serves clients.
      responses: {"200": {description: "`status` is `ready`."}, "503": {description: It does not.}}
  /public_metrics:
    get:
      x-permission: observer
      summary: This node's series, as Prometheus text.
      responses: {"200": {description: The series.}}

  /v1/cluster/health_overview:
    get:
      x-permission: observer
      summary: Brokers that are down or full, and partitions without a leader or a replica.
      responses: {"200": {$ref: "#/components/responses/Health"}}
  /v1/cluster/traffic:
    get:
      x-permission: observer
      summary: What each node's Kafka server has counted since its start.
      responses:
        "200":
          description: >-
            `nodes` has for each that answers `node_id`, its monotonic `time_ms`, `connections`,
            `received_bytes`, `sent_bytes`, `requests` and `produce_latencies`. Item N of those counts
            requests that took under `first_latency_bound_us` times 2 to the N, and no earlier item does.
  /v1/cluster/uuid:
    get:
      x-permission: user
      summary: The cluster's identity.
      responses: {"200": {description: An object with `cluster_uuid`.}}
  /v1/broker/pre_restart_probe:
    get:
      x-permission: observer
      summary: What stopping this node now would cost.
      responses:
        "200":
          description: >-
            `risks` has the lists `rf1_offline`, `unavailable`, `full_acks_produce_unavailable` and
            `acks1_data_loss`, each of at most 128 partitions.
  /v1/broker/post_restart_probe:
    get:
      x-permission: user
      summary: How far this node has caught up.
      responses: {"200": {description: "`load_reclaimed_pc` is the share of replicas in sync."}}
  /v1/connections:
    get:
      x-permission: observer
      summary: This node's busiest Kafka connections, measured for a second.
      parameters:
        - {name: limit, in: query, schema: {type: integer, default: 20, maximum: 1000}}
        - {name: order_by, in: query, schema: {type: string, enum: [bytes, requests]}}
      responses:
        "200":
          description: >-
            An array of `client_id`, `source`, `listener`, `open_seconds`, and `requests`,
            `received_bytes` and `sent_bytes`, each also with `_per_second`.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/features:
    get:
      x-permission: user
      summary: The feature version that is final, and that of each broker's build.
      responses: {"200": {description: "`cluster_version`, `node_latest_version` and `brokers`."}}
  /v1/features/finalize:
    post:
      x-permission: superuser
      summary: Raises the first to the lowest of the others. Every broker must be up.
      responses: &change
        "200": {description: The change is committed.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/features/license:
    get:
      x-permission: user
      summary: For tools that ask. weir needs no licence, so it reports one that allows everything.
      responses: {"200": {description: An object with `loaded` and `license`.}}
    put:
      x-permission: superuser
      summary: For scripts that upload one. It is ignored.
      responses: {"200": {description: An object whose `message` says so.}}
  /v1/features/enterprise:
    get:
      x-permission: user
      summary: The same.
      responses: {"200": {description: "`license_status` is `valid`."}}

  /v1/brokers:
    get:
      x-permission: user
      summary: All brokers.
      responses: {"200": {description: An array of what the next route gives.}}
  /v1/brokers/{id}:
    parameters: [{$ref: "#/components/parameters/Broker"}]
    get:
      x-permission: user
      summary: One broker.
      responses:
        "200": {$ref: "#/components/responses/Broker"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/readers:
    get:
      x-permission: user
      summary: The readers that the cluster has not forgotten.
      responses: {"200": {description: "An array, as for /v1/brokers."}}
  /v1/broker_uuids:
    get:
      x-permission: user
      summary: The identity of each broker's data directory.
      responses: {"200": {description: An array of `node_id` and `uuid`.}}
  /v1/brokers/{id}/maintenance:
    parameters: [{$ref: "#/components/parameters/Broker"}]
    put:
      x-permission: superuser
      summary: Moves the broker's leaderships away and keeps them away. One broker at a time.
      responses: *change
    delete:
      x-permission: superuser
      summary: Lets it lead again.
      responses: *change
  /v1/maintenance:
    get:
      x-permission: user
      summary: How far this node is drained.
      responses: {"200": {description: The same as a broker's `maintenance_status`.}}
    put:
      x-permission: superuser
      summary: Begins maintenance of this node.
      responses: *change
    delete:
      x-permission: superuser
      summary: Ends it.
      responses: *change
  /v1/brokers/{id}/decommission:
    parameters: [{$ref: "#/components/parameters/Broker"}]
    put:
      x-permission: superuser
      summary: Moves the broker's replicas and vote away, and then removes it.
      responses: *change
    get:
      x-permission: observer
      summary: How far that has come.
      responses:
        "200":
          description: >-
            `finished`, `replicas_left`, the `partitions` that are moving, and as
            `allocation_failures` those that cannot, for lack of a leader.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/brokers/{id}/recommission:
    parameters: [{$ref: "#/components/parameters/Broker"}]
    put:
      x-permission: superuser
      summary: Keeps a broker that has not been removed yet.
      responses: *change
  /v1/brokers/{id}/cancel_partition_moves:
    parameters: [{$ref: "#/components/parameters/Broker"}]
    post:
      x-permission: superuser
      summary: Cancels the moves to and from the broker.
      responses: &cancellation
        "200": {description: "An array of `ns`, `topic`, `partition` and `result`."}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/cluster_config:
    get:
      x-permission: superuser
      summary: Cluster properties by name.
      parameters:
        - {name: key, in: query, schema: {type: string}, description: Only this one.}
        - {name: include_defaults, in: query, schema: {type: boolean, default: true}}
      responses:
        "200": {description: An object.}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      x-permission: superuser
      summary: Changes all of the properties, or none. None needs a restart.
      parameters: [{name: dry_run, in: query, schema: {type: boolean, default: false}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                upsert: {type: object, description: "Null lifts a limit, or restores a default."}
                remove: {type: array, items: {type: string}}
      responses:
        "200": {description: An object with the new `config_version`.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/cluster_config/status:
    get:
      x-permission: user
      summary: Which version of the properties each broker has.
      responses: {"200": {description: "An array of `node_id`, `config_version` and `restart`."}}
  /v1/cluster_config/schema:
    get:
      x-permission: user
      summary: Each property's type and description.
      responses: {"200": {description: An object with `properties`.}}
  /v1/node_config:
    get:
      x-permission: observer
      summary: This node's properties by name.
      responses: {"200": {description: An object.}}
  /v1/loggers:
    get:
      x-permission: observer
      summary: This node's loggers.
      responses: {"200": {description: An array of `name` and `level`.}}
  /v1/config/log_level/{name}:
    put:
      x-permission: superuser
      summary: Sets the level of one of them.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - name: level
          in: query
          required: true
          schema: {type: string, enum: [error, warn, info, debug, trace]}
        - name: expires
          in: query
          description: Seconds, or 0 for until the node stops.
          schema: {type: integer, default: 600}
      responses: *change

  /v1/cluster/partitions:
    get:
      x-permission: observer
      summary: All partitions.
      parameters: [{name: with_internal, in: query, schema: {type: boolean, default: false}}]
      responses: &partitions
        "200": {description: An array of partitions.}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/cluster/partitions/{namespace}/{topic}:
    parameters: &topic
      - {$ref: "#/components/parameters/Namespace"}
      - {$ref: "#/components/parameters/Topic"}
    get:
      x-permission: observer
      summary: A topic's partitions.
      responses: *partitions
    post:
      x-permission: superuser
      summary: Closes them on every broker, or opens them again. Their data stays.
      requestBody: &disabling
        required: true
        content:
          application/json:
            schema: {type: object, required: [disabled], properties: {disabled: {type: boolean}}}
      responses: *change
  /v1/partitions/{namespace}/{topic}:
    parameters: *topic
    get:
      x-permission: observer
      summary: The same.
      responses: *partitions
  /v1/partitions/redpanda/controller/0:
    get:
      x-permission: user
      summary: The controller's leader and voters.
      responses: {"200": {$ref: "#/components/responses/Partition"}}
  /v1/partitions/redpanda/controller/0/transfer_leadership:
    post:
      x-permission: superuser
      summary: Has another voter lead the controller, and waits for that.
      parameters:
        - {name: target, in: query, schema: {type: integer}, description: "Without it, any that is up."}
      responses: *change
  /v1/partitions/{namespace}/{topic}/{partition}:
    parameters: &partition
      - {$ref: "#/components/parameters/Namespace"}
      - {$ref: "#/components/parameters/Topic"}
      - {$ref: "#/components/parameters/Partition"}
    get:
      x-permission: observer
      summary: One partition.
      responses:
        "200": {$ref: "#/components/responses/Partition"}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/partitions/{namespace}/{topic}/{partition}/transfer_leadership:
    parameters: *partition
    post:
      x-permission: superuser
      summary: Hands over to a replica that is in sync. The leader balancer may undo it.
      parameters: [{name: target, in: query, schema: {type: integer}, description: A broker.}]
      responses: *change
  /v1/partitions/{namespace}/{topic}/{partition}/replicas:
    parameters: *partition
    post:
      x-permission: superuser
      summary: Begins a move to these brokers. The cluster chooses the cores.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, items: {$ref: "#/components/schemas/Replica"}}
      responses: *change
  /v1/partitions/{namespace}/{topic}/{partition}/replicas/{id}:
    parameters:
      - {$ref: "#/components/parameters/Namespace"}
      - {$ref: "#/components/parameters/Topic"}
      - {$ref: "#/components/parameters/Partition"}
      - {$ref: "#/components/parameters/Broker"}
    post:
      x-permission: superuser
      summary: Moves that broker's replica to another core.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [core], properties: {core: {type: integer}}}
      responses: *change
  /v1/cluster/partitions/{namespace}/{topic}/{partition}:
    parameters: *partition
    post:
      x-permission: superuser
      summary: Closes one partition on every broker, or opens it again.
      requestBody: *disabling
      responses: *change
  /v1/partitions/{namespace}/{topic}/{partition}/damage:
    parameters: *partition
    get:
      x-permission: observer
      summary: How many unreadable ranges each replica has met since its broker started.
      responses: &damage
        "200": {description: "An array of `node_id` and `unreadable_ranges`, null for no answer."}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-permission: superuser
      summary: Has the replicas discard, within seconds, what none of them has a good copy of.
      parameters:
        - {name: force, in: query, schema: {type: boolean}, description: Even while one is down.}
      responses: *damage
  /v1/partitions/majority_lost:
    get:
      x-permission: observer
      summary: The partitions, the controller's included, that cannot elect without these brokers.
      parameters:
        - name: dead_nodes
          in: query
          description: All brokers that are down, divided by commas.
          schema: {type: string}
      responses:
        "200": {description: "An array of `ntp`, `topic_revision`, `replicas`, `dead_nodes` and `disabled`."}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/partitions/force_recover_from_nodes:
    post:
      x-permission: superuser
      summary: >-
        Has them go on from their best survivors, which may lose acknowledged records. The dead
        brokers' data directories are refused from then on.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [dead_nodes]
              properties:
                dead_nodes: {$ref: "#/components/schemas/Brokers"}
                partitions_to_force_recover:
                  type: array
                  items: {type: object}
                  description: What `majority_lost` gave. If more is lost by now, nothing is done.
      responses: *change
  /v1/partitions/reconfigurations:
    get:
      x-permission: observer
      summary: The moves in progress.
      responses:
        "200":
          description: >-
            An array of `topic`, `partition`, `previous_replicas`, `current_replicas`,
            `partition_size`, `bytes_moved` and `bytes_left_to_move`.
  /v1/cluster/cancel_reconfigurations:
    post:
      x-permission: superuser
      summary: Cancels them all.
      responses: *cancellation
  /v1/partitions/rebalance:
    post:
      x-permission: superuser
      summary: Evens out the numbers of replicas, as when a broker joins.
      responses: *change
  /v1/cluster/partition_balancer/status:
    get:
      x-permission: observer
      summary: What the balancer is doing. Only the controller's leader can tell `stalled`.
      responses:
        "200":
          description: >-
            `status` is `off`, `starting`, `ready`, `in_progress` or `stalled`. `violations` lists
            `unavailable_nodes` and `over_disk_limit_nodes`.

  /v1/cloud_storage/status/{topic}/{partition}:
    parameters:
      - {name: topic, in: path, required: true, schema: {type: string}}
      - {name: partition, in: path, required: true, schema: {type: integer}}
    get:
      x-permission: observer
      summary: A partition's two tiers, as its leader sees them.
      responses:
        "200":
          description: >-
            `storage_mode`; `cloud_storage_mode`, which is `full`, `write_only`, `read_only`,
            `read_replica` or `disabled`; `archive`; for `cloud_log_` and `local_log_` each
            `start_offset`, `last_offset`, `size_bytes` and `segment_count`; about
            `total_log_size_bytes`; `upload_lag_bytes` and `upload_lag_ms`;
            `ms_since_last_segment_upload` and `ms_since_last_manifest_upload`, by this leader;
            `metadata_update_pending`; and `error`. What there is none of is null.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/iceberg/status/{topic}:
    parameters:
      - {name: topic, in: path, required: true, schema: {type: string}}
    get:
      x-permission: observer
      summary: How far a topic's Iceberg table is, as its partitions' leaders see it.
      responses:
        "200":
          description: >-
            `topic`, `table`, `dead_letter_table`, `catalog`, `target_lag_ms`; `location`, which is
            null until a present leader has written; and `partitions`. Each has `partition`;
            `committed_offset`, below which the table has all; `translation_lag` and `commit_lag`,
            in offsets; `lag_ms`; and `error`, which says why it has paused. A topic whose mode is
            disabled has a null `table`, and no partitions.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/cloud_storage/backups:
    get:
      x-permission: superuser
      summary: The clusters that have a backup in the bucket. Like the next four, it answers 502 while that fails.
      responses:
        "200":
          description: >-
            An array of `cluster_uuid`, `is_this_cluster`, `uploaded_ms`, `topics`, `is_restoring`
            and `restored_as`.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/cloud_storage/automated_recovery:
    post:
      x-permission: superuser
      summary: Begins to restore a lost cluster into this one.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                cluster_uuid_override:
                  type: string
                  description: By default that of the last restore, or else the only one there is.
      responses:
        "200": {description: It has begun or was running. An object with `code` and `message`.}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      x-permission: observer
      summary: How far the last restore has come. Its counts change with its state.
      responses:
        "200":
          description: >-
            `state`, which is `inactive`, `starting`, `restoring_topics`, `restoring_offsets`,
            `complete` or `failed`; `request.cluster_uuid`; `topics`, `restored_topics`,
            `skipped_topics` and `group_offsets`; `message`; and `topic_download_counts`, which
            counts topics.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/topics/mountable:
    get:
      x-permission: superuser
      summary: The archives in the bucket that no topic of this cluster has.
      responses:
        "200":
          description: >-
            `topics` is an array of `ns`, `topic`, `archive`, `cluster_uuid`, `partitions`,
            `created_ms` and `topic_location`.
        default: {$ref: "#/components/responses/Refusal"}
  /v1/topics/mount:
    post:
      x-permission: superuser
      summary: Restores up to 100 topics, in order, and stops at the first that is refused.
      requestBody:
        content:
          application/json:
            example:
              topics: [{source_topic_reference: {topic: NAME or LOCATION}, alias: {topic: NEW_NAME}}]
      responses:
        "200": {description: They exist. An array of `topic` and `partitions`.}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/security/report:
    get:
      x-permission: superuser
      summary: How this node's listeners are guarded.
      responses:
        "200":
          description: >-
            `interfaces` has `kafka`, `admin` and `rpc`, with `tls_enabled`, `mutual_tls_enabled`,
            `authorization_enabled` and the ways to log in. Each of `alerts` has an
            `affected_interface`, a `listener_name`, a `description`, and as its `issue` `NO_TLS`,
            `NO_AUTHN`, `NO_AUTHZ` or `SASL_PLAIN`.
  /v1/security/users:
    get:
      x-permission: superuser
      summary: Those who have a SCRAM credential.
      responses: {"200": {description: An array of names.}}
    post:
      x-permission: superuser
      summary: Creates one. A name is up to 512 bytes of UTF-8 without control characters.
      requestBody: &user
        content:
          application/json:
            example: {username: reader, password: PASSWORD, algorithm: SCRAM-SHA-256}
      responses: *change
  /v1/security/users/roles:
    get:
      x-permission: caller
      summary: The roles of the caller and of its groups.
      responses: {"200": {description: "`roles`, each with a `name`."}}
  /v1/security/users/{user}:
    parameters: [{$ref: "#/components/parameters/User"}]
    put:
      x-permission: superuser
      summary: Replaces the user's credentials, of both mechanisms, with one.
      requestBody: *user
      responses: *change
    delete:
      x-permission: superuser
      summary: Deletes them. The user's ACLs and memberships stay.
      responses: *change
  /v1/security/roles:
    get:
      x-permission: superuser
      summary: Roles by name.
      parameters:
        - {name: filter, in: query, schema: {type: string}, description: How the names begin.}
        - {name: principal, in: query, schema: {type: string}, description: Only with this member.}
        - {name: principal_type, in: query, schema: {type: string, enum: [User, Group]}}
      responses: {"200": {description: "`roles`, each with a `name`."}}
    post:
      x-permission: superuser
      summary: Creates one.
      requestBody: {content: {application/json: {example: {role: readers}}}}
      responses: *change
  /v1/security/roles/{role}:
    parameters: [{$ref: "#/components/parameters/Role"}]
    get:
      x-permission: superuser
      summary: One role.
      responses:
        "200": {description: "`name`, and `members` as in the next route."}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      x-permission: superuser
      summary: Deletes it. Unless its ACLs go too, a new role of that name has them.
      parameters: [{name: delete_acls, in: query, schema: {type: boolean, default: false}}]
      responses: *change
  /v1/security/roles/{role}/members:
    parameters: [{$ref: "#/components/parameters/Role"}]
    get:
      x-permission: superuser
      summary: Its members.
      responses:
        "200": {description: "`members`, each a `name` and a `principal_type`, `User` or `Group`."}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      x-permission: superuser
      summary: Adds and removes members, all or none.
      parameters: [{name: create, in: query, schema: {type: boolean, default: false}}]
      requestBody:
        content:
          application/json:
            example: {add: [{name: analysts, principal_type: Group}], remove: [{name: reader}]}
      responses:
        "200": {description: "`role`, and as `added` and `removed` those for whom that is a change."}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/security/oidc/whoami:
    get:
      x-permission: caller
      summary: What the cluster makes of the caller's bearer token.
      responses:
        "200": {description: "`id`, `groups`, and `expire` in seconds since 1970."}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/security/oidc/keys/cache_invalidate:
    post:
      x-permission: superuser
      summary: Has every node that is up read the identity provider's keys again.
      responses:
        "200": {description: All have.}
        default: {$ref: "#/components/responses/Refusal"}

  /redpanda.core.admin.v2.SecurityService/CreateScramCredential:
    post:
      x-permission: superuser
      summary: Creates a user of `scramCredential` 1, which has `name` 1, `mechanism` 2 and `password` 3.
      responses: {"200": {description: "`scramCredential` 1, with `passwordSetAt` 4 and no password."}}
  /redpanda.core.admin.v2.SecurityService/GetScramCredential:
    post:
      x-permission: superuser
      summary: The credential of `name` 1. Of a user with two, that for SCRAM-SHA-256.
      responses: {"200": {description: "`scramCredential` 1."}}
  /redpanda.core.admin.v2.SecurityService/ListScramCredentials:
    post:
      x-permission: superuser
      summary: All credentials.
      responses: {"200": {description: "`scramCredentials` 1."}}
  /redpanda.core.admin.v2.SecurityService/UpdateScramCredential:
    post:
      x-permission: superuser
      summary: Replaces them with `scramCredential` 1. An `updateMask` 2 must have `password`.
      responses: {"200": {description: "`scramCredential` 1."}}
  /redpanda.core.admin.v2.SecurityService/DeleteScramCredential:
    post:
      x-permission: superuser
      summary: Deletes those of `name` 1.
      responses: {"200": {description: Empty.}}
  /redpanda.core.admin.v2.SecurityService/CreateRole:
    post:
      x-permission: superuser
      summary: Creates `role` 1, which has `name` 1 and `members` 2.
      responses: {"200": {description: "`role` 1. A member is `user` 1 or `group` 2, with `name` 1."}}
  /redpanda.core.admin.v2.SecurityService/GetRole:
    post:
      x-permission: superuser
      summary: The role `name` 1.
      responses: {"200": {description: "`role` 1."}}
  /redpanda.core.admin.v2.SecurityService/ListRoles:
    post:
      x-permission: superuser
      summary: All roles, with their members.
      responses: {"200": {description: "`roles` 1."}}
  /redpanda.core.admin.v2.SecurityService/AddRoleMembers:
    post:
      x-permission: superuser
      summary: Adds `members` 2 to `roleName` 1.
      responses: {"200": {description: "`role` 1."}}
  /redpanda.core.admin.v2.SecurityService/RemoveRoleMembers:
    post:
      x-permission: superuser
      summary: Removes `members` 2 from `roleName` 1.
      responses: {"200": {description: "`role` 1."}}
  /redpanda.core.admin.v2.SecurityService/DeleteRole:
    post:
      x-permission: superuser
      summary: Deletes the role `name` 1, and with `deleteAcls` 2 its ACLs.
      responses: {"200": {description: Empty.}}
  /redpanda.core.admin.v2.SecurityService/ListCurrentUserRoles:
    post:
      x-permission: caller
      summary: The roles of the caller and of its groups.
      responses: {"200": {description: "`roles` 1, as names."}}
  /redpanda.core.admin.v2.SecurityService/ResolveOidcIdentity:
    post:
      x-permission: caller
      summary: What the cluster makes of the caller's bearer token.
      responses: {"200": {description: "`principal` 1, `expire` 2 and `groups` 3."}}
  /redpanda.core.admin.v2.SecurityService/RefreshOidcKeys:
    post:
      x-permission: superuser
      summary: Has every node that is up read the identity provider's keys again.
      responses: {"200": {description: Empty.}}

  /redpanda.core.admin.v2.ShadowLinkService/CreateShadowLink:
    post:
      x-permission: superuser
      summary: >-
        Reaches the source, and creates `shadowLink` 1 unless `validateOnly` 2. Needs
        `enable_shadow_linking`. A source that does not answer gets 502.
      responses: {"200": {$ref: "#/components/responses/ShadowLink"}}
  /redpanda.core.admin.v2.ShadowLinkService/UpdateShadowLink:
    post:
      x-permission: superuser
      summary: >-
        Sets the paths of `updateMask` 2, or else all configurations, as `shadowLink` 1 has them. A
        password that is left out stays if its user does, and a key if its certificate does.
      responses: {"200": {$ref: "#/components/responses/ShadowLink"}}
  /redpanda.core.admin.v2.ShadowLinkService/GetShadowLink:
    post:
      x-permission: superuser
      summary: The link `name` 1.
      responses: {"200": {$ref: "#/components/responses/ShadowLink"}}
  /redpanda.core.admin.v2.ShadowLinkService/ListShadowLinks:
    post:
      x-permission: superuser
      summary: All links.
      responses: {"200": {description: "`shadowLinks` 1."}}
  /redpanda.core.admin.v2.ShadowLinkService/DeleteShadowLink:
    post:
      x-permission: superuser
      summary: Deletes the link `name` 1. If it still has shadow topics, `force` 2 fails them over.
      responses: {"200": {description: Empty.}}
  /redpanda.core.admin.v2.ShadowLinkService/GetShadowTopic:
    post:
      x-permission: superuser
      summary: The topic `name` 2 of the link `shadowLinkName` 1.
      responses: {"200": {$ref: "#/components/responses/ShadowTopic"}}
  /redpanda.core.admin.v2.ShadowLinkService/ListShadowTopics:
    post:
      x-permission: superuser
      summary: The topics of the link `shadowLinkName` 1.
      responses: {"200": {description: "`shadowTopics` 1."}}
  /redpanda.core.admin.v2.ShadowLinkService/FailOver:
    post:
      x-permission: superuser
      summary: >-
        Fails over `shadowTopicName` 2, or else ends the whole link `name` 1. It answers once that is
        durable. A topic is writable once it is FAILED_OVER.
      responses: {"200": {$ref: "#/components/responses/ShadowLink"}}
  /redpanda.core.admin.v2.ShadowLinkService/Promote:
    post:
      x-permission: superuser
      summary: >-
        weir's own. Begins to promote `shadowTopicName` 2 or the whole link `name` 1, or with `cancel` 3
        gives that up. A topic goes from PROMOTING to PROMOTED, or back to ACTIVE with a `reason`.
      responses: {"200": {$ref: "#/components/responses/ShadowLink"}}
  /redpanda.core.admin.v2.ShadowLinkService/DiscardDivergedTails:
    post:
      x-permission: superuser
      summary: >-
        weir's own. Replaces the faulted topics of the link `name` 1, or only `shadowTopicName` 2, by new
        copies. With `validateOnly` 3 it only counts what the source lacks.
      responses: {"200": {$ref: "#/components/responses/Tails"}}
  /redpanda.core.admin.v2.ShadowLinkService/UnfenceTopics:
    post:
      x-permission: superuser
      summary: >-
        weir's own, for a source. Lets `topicName` 1, or every topic that a promotion has fenced, take
        writes again. With `validateOnly` 2 it only lists them.
      responses: {"200": {description: "`topicNames` 1."}}

  /v1/transform/deploy:
    post:
      x-permission: deployer
      summary: >-
        Deploys a [transform](transforms.md), or replaces the one of that name. The body is the object
        and then, at once, the bytes of the module. The caller must also be allowed to read the input
        and to write the outputs, and [to use the registry](transforms.md#rights) if the module does.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name, input_topic, output_topics]
              properties:
                name: {type: string}
                input_topic: {type: string}
                output_topics: {type: array, items: {type: string}, minItems: 1, maxItems: 8}
                environment: {$ref: "#/components/schemas/Variables"}
                compression: {type: string, enum: [none, gzip, snappy, lz4, zstd]}
                exactly_once: {type: boolean, description: weir's own.}
                offset:
                  type: object
                  description: Counts only for the first deploy, which otherwise starts at the end.
                  properties:
                    format: {type: string, enum: [from_start, from_end, timestamp]}
                    value: {type: integer, minimum: 0}
      responses: {"200": {description: It is stored, and is starting.}}
  /v1/transform/:
    get:
      x-permission: user
      summary: The transforms that the caller may describe.
      responses:
        "200":
          description: >-
            For each, `name`, `input_topic`, `output_topics`, `environment`, `compression`, and a
            `status` for each partition with `node_id`, `partition`, `lag` and `status`: running,
            inactive, errored or unknown. weir adds `exactly_once`, `is_paused`, `group`, and the
            `reason` of an error.
  /v1/transform/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete:
      x-permission: deployer
      summary: Deletes a transform and its progress.
      responses: {"200": {description: It is gone.}}
  /v1/transform/{name}/meta:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    put:
      x-permission: deployer
      summary: >-
        Sets those that are given of `is_paused`, `compression` and `env`, which replaces all its
        variables and needs the rights of a deploy.
      responses: {"200": {description: It restarts with them.}}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    bearer: {type: http, scheme: bearer, bearerFormat: JWT}
  parameters:
    Broker: {name: id, in: path, required: true, schema: {type: integer}}
    Namespace: {name: namespace, in: path, required: true, schema: {type: string, enum: [kafka]}}
    Topic: {name: topic, in: path, required: true, schema: {type: string}}
    User: {name: user, in: path, required: true, schema: {type: string}}
    Role: {name: role, in: path, required: true, schema: {type: string}}
    Partition: {name: partition, in: path, required: true, schema: {type: integer}}
  schemas:
    Variables:
      type: array
      items: {type: object, properties: {key: {type: string}, value: {type: string}}}
    Replica:
      type: object
      required: [node_id]
      properties: {node_id: {type: integer}, core: {type: integer}}
    Brokers: {type: array, items: {type: integer}}
    Names: {type: array, maxItems: 128, items: {type: string, example: kafka/orders/0}}
  responses:
    Refusal:
      description: >-
        400 for a wrong request, 401 or 403 for a missing login or right, 404 for an unknown name,
        409 for one that is taken, and 503 or 504 without a controller or with a full audit queue.
      content:
        application/json:
          schema: {type: object, properties: {message: {type: string}, code: {type: integer}}}
    ShadowLink:
      description: >-
        `shadowLink` 1, with `name` 1, `uid` 2, `configurations` 3 and `status` 4, and no secret. The
        fields are Redpanda's, and shadowing.md has their defaults. weir adds
        `topicMetadataSyncOptions.adoptExistingTopics` 100, `securitySyncOptions.copyUsers` 100 and
        `shadowSchemaRegistryApi.subjectFilters` 100. `status` has `state` 1, `taskStatuses` 2,
        `shadowTopics` 3, `syncedShadowTopicProperties` 4, and weir's `principalsWithoutLogin` 100,
        `promoting` 101 and `ended` 102. A task is NOT_RUNNING until its first round has ended.
    ShadowTopic:
      description: >-
        `shadowTopic` 1, with `name` 1, `topicId` 2, `sourceTopicName` 3, `sourceTopicId` 4 and `status` 5.
        That has `state` 1, `partitionInformation` 2 and weir's `reason` 100. A partition has
        `partitionId` 1, `sourceLastStableOffset` 2, `sourceHighWatermark` 3, `highWatermark` 4,
        `sourceLastUpdatedTimestamp` 5, and weir's `lagRecords` 100, `lag` 101 and `reason` 102. Until its
        leader has heard from the source, the source's offsets are -1 and the lags are left out.
    Tails:
      description: >-
        `tails` 1, each with a topic's `name` 1, and either `records` 2, `partitions` 3 and `discarded` 4,
        or `error` 5 and `retriable` 6.
    Health:
      description: As this node sees it.
      content:
        application/json:
          schema:
            type: object
            properties:
              is_healthy: {type: boolean}
              unhealthy_reasons: {type: array, items: {type: string}}
              controller_id: {type: integer, description: -1 for none.}
              all_nodes: {$ref: "#/components/schemas/Brokers"}
              nodes_down: {$ref: "#/components/schemas/Brokers"}
              nodes_in_recovery_mode: {$ref: "#/components/schemas/Brokers"}
              faulted_shadow_topics:
                description: Up to 128. They do not make the cluster unhealthy.
                type: array
                items: {type: string}
              high_disk_usage_nodes: {$ref: "#/components/schemas/Brokers"}
              leaderless_partitions: {$ref: "#/components/schemas/Names"}
              leaderless_count: {type: integer}
              under_replicated_partitions: {$ref: "#/components/schemas/Names"}
              under_replicated_count: {type: integer}
              lagging_iceberg_topics:
                type: array
                description: >-
                  Topics whose tables have paused, or lag by over twice their target and 10 seconds.
                items:
                  type: object
                  properties:
                    topic: {type: string}
                    partition: {type: integer}
                    lag_ms: {type: integer}
                    cause: {type: string, nullable: true}
              cloud_storage_errors:
                type: array
                description: One for each broker that is up, and whose work with a bucket fails.
                items:
                  type: object
                  properties: {node_id: {type: integer}, cause: {type: string}}
    Broker:
      description: A member of the cluster.
      content:
        application/json:
          schema:
            type: object
            properties:
              node_id: {type: integer}
              num_cores: {type: integer}
              rack: {type: string, nullable: true}
              internal_rpc_address: {type: string}
              internal_rpc_port: {type: integer}
              membership_status: {type: string, enum: [active, draining]}
              is_alive: {type: boolean}
              version: {type: string}
              disk_space:
                type: array
                items:
                  type: object
                  properties: {path: {type: string}, free: {type: integer}, total: {type: integer}}
              maintenance_status:
                type: object
                properties:
                  draining: {type: boolean}
                  finished: {type: boolean}
                  partitions: {type: integer}
                  eligible: {type: integer, description: Those with another replica.}
                  transferring: {type: integer}
    Partition:
      description: During a move, `replicas` is its target.
      content:
        application/json:
          schema:
            type: object
            properties:
              ns: {type: string}
              topic: {type: string}
              partition_id: {type: integer}
              status: {type: string, enum: [done, in_progress]}
              leader_id: {type: integer, description: -1 for none.}
              raft_group_id: {type: integer}
              replicas: {type: array, items: {$ref: "#/components/schemas/Replica"}}
