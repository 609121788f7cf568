// The documents and answers of the Go package dashboard.

export type Readiness = "True" | "False" | "Unknown";
export type Amounts = Partial<Record<string, number>>;

export interface Link {
  server: string;
  namespace?: string;
  loading: boolean;
  loadingShares?: boolean;
  lost?: string;
  idle: boolean;
  hidden: Partial<Record<string, string>>;
}

export interface Cluster {
  name: string;
  ready: Readiness;
  message?: string;
  cordoned: boolean;
  fenced?: boolean;
  /** As it was when the cluster last changed. A window may have opened or closed since. */
  hold?: Pick<Hold, "reason" | "message" | "until">;
  windows?: boolean;
  requireApproval?: boolean;
  draining: boolean;
  leaving: boolean;
  version?: string;
  agent?: string;
  nodes: number;
  readyNodes: number;
  cordonedNodes?: number;
  since: string;
  labels?: Record<string, string>;
  taints?: string[];
  total?: Amounts;
  requested?: Amounts;
  free?: Amounts;
}

export interface ResourceID {
  kind: string;
  namespace?: string;
  name: string;
}

export interface Stage {
  name: string;
  phase: string;
  clusters: number;
  updated: number;
  ready: number;
  message?: string;
}

export interface Hold {
  clusters: string[];
  revision: string;
  reason: string;
  /** Completes "the cluster". */
  message: string;
  until?: string;
}

export interface Approval {
  revision: string;
  stage?: string;
  clusters?: string[];
  by?: string;
}

export interface WorkerCounts {
  idle: number;
  claimed: number;
  waiting: number;
}

export interface Component {
  name: string;
  ready: Readiness;
  replicas: number;
  readyReplicas: number;
  message?: string;
}

export interface SpokeObject {
  cluster: string;
  kind: string;
  namespace?: string;
  name: string;
  health: string;
  message?: string;
  drift?: string[];
}

export interface Resource extends ResourceID {
  verdict: string;
  stale: boolean;
  reason?: string;
  message?: string;
  generation: number;
  observedGeneration: number;
  revision?: string;
  placement?: string;
  paused?: boolean;
  /** When the resource last made progress. It is ahead while a stage soaks. */
  since: string;
  summary: { clusters: number; ready: number; updated: number; failed: number; unknown: number };
  rollout?: { revision: string; phase: string; message?: string; stages?: Stage[] };
  holds?: Hold[];
  approvals?: Approval[];
  components?: Component[];
  objects?: SpokeObject[];
  workers?: (WorkerCounts & { cluster: string })[];
  pool?: WorkerCounts & { minIdle: number; maxWorkers?: number };
}

export interface Share {
  name: string;
  ready: Readiness;
  failed?: boolean;
  revision?: string;
  replicas: number;
  readyReplicas: number;
  message?: string;
}

export interface Session {
  namespace: string;
  name: string;
  uid: string;
  pool: string;
  cluster?: string;
  phase: string;
  expiresAt?: string;
  message: string;
  silent: boolean;
  since: string;
}

export interface Workflow {
  namespace: string;
  name: string;
  ready: boolean;
  message: string;
  running: number;
  queued: number;
  lastRun?: string;
  lastResult?: string;
  nextRunAt?: string;
  stalled: boolean;
  since: string;
}

export interface Step {
  name: string;
  phase: string;
  attempts: number;
  startedAt?: string;
  finishedAt?: string;
  outputs?: Record<string, string>;
  message?: string;
  log?: string;
}

export interface Run {
  namespace: string;
  name: string;
  uid: string;
  workflow: string;
  phase: string;
  stalled: boolean;
  silent: boolean;
  cluster?: string;
  message: string;
  created: string;
  startedAt?: string;
  finishedAt?: string;
  steps?: Step[];
}

export interface GraphStep {
  name: string;
  dependsOn?: string[];
  finally?: boolean;
  optional?: boolean;
}

export interface Explanation {
  clusters?: { name: string; chosen: boolean; leaving?: boolean; reason: string }[];
  limited?: string;
}

export interface Revision {
  number: number;
  name: string;
  created: string;
  newest: boolean;
  good: boolean;
  goodBefore?: boolean;
  failed: boolean;
  undone: boolean;
}

export interface History {
  revisions: Revision[];
  undoTo?: string;
}

export interface Comparison {
  clusters?: string[];
  /** Absent for the revision that each cluster was last sent. */
  from?: string;
  to: string;
  stage?: string;
}

export interface ObjectChange extends ResourceID {
  action: "create" | "update" | "replace" | "delete" | "keep";
  note?: string;
  diff?: string;
}

export interface DiffGroup {
  from: string;
  clusters: string[];
  objects: ObjectChange[];
  shownFor?: string;
}

export interface Parameter {
  name: string;
  default?: string;
}

/** To steer is to approve a stage, pause, resume or restart. */
export type ActionName = "steer" | "approve" | "undo" | "run" | "open" | "attach" | "end";

/** Selects pods of a resource. Each further field narrows them. A run's step is a component. */
export interface LogSource extends ResourceID {
  cluster?: string;
  component?: string;
  podNamespace?: string;
  pod?: string;
  container?: string;
  /** Asks for the log from before each container's last restart, which is not followed. */
  previous?: boolean;
}

export interface ShareID extends ResourceID {
  cluster: string;
}

export interface ObjectRef extends ResourceID {
  group?: string;
}

export interface Pod {
  namespace: string;
  name: string;
  status: string;
  running: boolean;
  containers: number;
  ready: number;
  restarts: number;
  node?: string;
  ip?: string;
  images?: { container: string; image: string; init?: boolean }[];
}

export interface TreeObject extends ObjectRef {
  owner?: ObjectRef;
  missing?: boolean;
  health: string;
  message?: string;
  pod?: Pod;
}

export interface KubeEvent {
  /** Absent for an event of the hub. */
  cluster?: string;
  object: ObjectRef;
  type: string;
  reason: string;
  message: string;
  count: number;
  first: string;
  last: string;
}

export interface Gathered<T> {
  items: T[];
  gap?: string;
}

export interface ClusterNode {
  name: string;
  ready: Readiness;
  troubles?: string[];
  cordoned: boolean;
  roles?: string[];
  taints?: string[];
  version: string;
  created: string;
  cpu: number;
  memory: number;
}

export interface LogLine {
  pod: string;
  container?: string;
  time: string;
  text: string;
}

export interface LogBatch {
  lines?: LogLine[];
  gap?: string;
  error?: string;
}

export interface UsageRow {
  key?: string;
  pods?: number;
  milliCPU?: number;
  memory?: number;
  extended?: Amounts;
  storage?: Amounts;
  loadBalancers?: number;
  stale: boolean;
}

export interface UsageTable {
  by: string;
  rows: UsageRow[];
  total: UsageRow;
  csv: string;
  note?: string;
}

type Key = Pick<ResourceID, "namespace" | "name">;

/** For each call, what it takes and what it answers. */
export interface Calls {
  hello: [{ namespace: string }, boolean];
  namespaces: [Record<string, never>, { names: string[]; partial: boolean; locked: boolean }];
  refusal: [ResourceID & { action: ActionName }, string];
  explain: [ResourceID, Explanation];
  history: [ResourceID, History];
  objects: [ShareID, Gathered<TreeObject>];
  events: [ShareID, Gathered<KubeEvent>];
  manifest: [ShareID & { object: ObjectRef }, string];
  nodes: [{ cluster: string }, ClusterNode[]];
  diff: [ResourceID & Comparison, { groups: DiffGroup[]; notes?: string[] }];
  approve: [ResourceID & { revision: string; stage?: string; clusters?: string[] }, string];
  undo: [ResourceID & { revision: string; to: string }, string];
  pause: [ResourceID, string];
  resume: [ResourceID & { revision?: string }, string];
  restart: [ResourceID & { component: string }, string];
  parameters: [Key, Parameter[]];
  run: [Key & { parameters: Record<string, string>; cluster: string }, string];
  graph: [Key, { steps: GraphStep[]; note?: string }];
  open: [Key & { cluster: string }, string];
  end: [Key & { uid: string }, string];
  usage: [{ namespace: string; by: string }, UsageTable];
}
