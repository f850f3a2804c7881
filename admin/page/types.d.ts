// What the admin API answers, for tsc. The page's modules name these types in their JSDoc.

type Child = Node | string | number | false | null | undefined | Child[];
type Tone = "neutral" | "good" | "warn" | "bad" | "accent";
type Values = Record<string, string>;
type Reload = () => Promise<void>;

/** What a page is given. `path` is the rest of its address, and `signal` ends when the person leaves it. */
interface View {
  path: string;
  session: Session;
  signal: AbortSignal;
}

interface Problem {
  code: string;
  reason: string;
  next?: string | null;
  field?: string;
}
interface Session {
  person: string;
  name: string | null;
  role: string;
  may_configure: boolean;
  paused: boolean;
  version: string;
  pull_name: string;
}
interface Connection {
  name: string;
  value: string | null;
  secret: boolean;
  source: "environment" | "saved" | null;
}
interface Check {
  ok: boolean;
  untouched: boolean;
  detail: string | null;
  problem: Problem | null;
}
interface Setting {
  key: string;
  type: "number" | "switch" | "text";
  value: string | number | boolean;
  default: string | number | boolean;
  help: string;
  area: string;
  least?: number;
  most?: number;
  choices?: string;
}

interface Agent {
  instructions: string;
  model: string;
  channels: string[];
  allow_outsiders: string[];
  skills: string[];
  grants: Record<string, "read" | "write">;
}
interface Repository {
  url?: string;
  recipe?: Values;
  excused_tests?: string[];
  variables?: Record<string, { encrypted: string }>;
}
interface Host {
  host: string;
  port: number;
  internal: boolean;
  download_only?: boolean;
  address?: string;
}
interface Registry {
  name: string | null;
  lane: string;
  url: string;
  scope: string | null;
  agent: string | null;
  token: boolean;
}
interface Rules {
  roles: Record<string, string[]>;
  people: Record<string, { role: string; name?: string }>;
  agents: Record<string, Agent>;
  channels: Record<string, { repo: string }>;
  repositories: Record<string, Repository>;
}
interface Name {
  id: string;
  name: string;
  note: string;
}
interface Version {
  version: number;
  actor: string;
  summary: string;
  created_ms: number;
}
interface Change {
  path: string;
  before: unknown;
  after: unknown;
}
interface Access {
  kind: string;
  what: string;
}
/** Once it is saved, the route's own reply joins it, and `from` is the version that it followed. */
interface Preview {
  version: number;
  changes: Change[];
  access: Access[];
  withheld?: Access[];
  problems?: Problem[];
  from?: number;
}
interface SkillPreview {
  replaces: Skill | null;
  changes: { path: string; before: string | null; after: string | null }[];
}
interface Skill {
  name: string;
  description: string;
  digest: string;
  state: "active" | "draft" | "earlier";
  agents: string[];
  created_ms: number;
  source: string;
  files: { path: string; size: number }[];
  has_scripts: boolean;
  warning: string | null;
}

interface Sandbox {
  status: string;
  code: "unsupported" | "redeploy_required" | "not_installed" | "setup_required" | "on" | "off";
  problem: Problem | null;
  installed: boolean;
  enabled: boolean;
  requested: boolean;
  usable_grant: boolean;
  install_involves: string;
  limits: string;
  watchdog_reason: string | null;
  landlock_problem: Problem | null;
  awake: number;
  queued: number;
  sessions_this_month: number;
  session_cap: number;
}
interface WorkspaceHost {
  name: string;
  state: "ready" | "draining" | "away" | "unusable" | "off";
  draining: boolean;
  problem: Problem | null;
  awake: number;
  capacity: number | null;
  disks: number;
  stranded: number;
  load_percent: number | null;
  free_memory_mb: number | null;
  free_disk_mb: number | null;
  version: string | null;
  seen_ms: number;
}
interface Proved {
  source: string;
  result: string | null;
  output: string | null;
}
interface RecipeNote {
  subject: string;
  source: string;
  reason: string;
}
interface RecipeReport {
  steps: (Proved & { step: string; kind: string | null; command: string; guessed: boolean })[];
  toolchains: (Proved & { tool: string; version: string })[];
  services: (Proved & { service: string; version: string; port: number })[];
  packages: (Proved & { package: string })[];
  not_run: RecipeNote[];
  notes: RecipeNote[];
  proving: boolean;
  proof: {
    outcome: string;
    commit: string | null;
    finished_ms: number;
    remark: string;
    problem: Problem | null;
  } | null;
}
interface MemoryNote {
  id: number;
  agent: string;
  text: string;
  only_if_private: boolean;
  saved_by: string;
  saved_by_name: string;
  saved_ms: number;
  edited_by: string | null;
  edited_by_name: string | null;
  edited_ms: number;
}
interface Base {
  host: string;
  agent: string;
  repo: string;
  state: string;
  step: string | null;
  commit: string | null;
  spares: number;
  size_mb: number;
  problem: Problem | null;
}
interface MentionWatch {
  repo: string;
  agent: string;
  channel: string | null;
  state: string;
  polled_ms: number | null;
  problem: Problem | null;
}
interface Mention {
  repo: string;
  author: string;
  url: string;
  at_ms: number;
  state: string;
  thread: number | null;
}
interface Verification {
  repo: string;
  started_ms: number;
  thread: number;
  state: string;
  steps: { title: string; state: string; detail: string; markdown?: Markdown[] }[];
}

type Markdown =
  string | { type: string; children: Markdown[]; url?: string; start?: number; info?: string; right?: boolean[] };
interface StoredFile {
  id: string;
  name: string;
  size: number;
  type: string;
}
interface Thread {
  id: number;
  surface: string;
  address: string;
  agent: string;
  requester: string;
  requester_name?: string | null;
  title: string;
  link: string | null;
  coding: number;
  repos: string[];
  updated_ms: number;
  busy: boolean;
}
interface Message {
  id: number;
  person: string;
  name: string | null;
  text: string;
  files: StoredFile[] | null;
  created_ms: number;
}
interface Post {
  id: number;
  key: string;
  text: string;
  markdown?: Markdown[];
  record: string | null;
  files: StoredFile[] | null;
  buttons: { label: string; command: string }[] | null;
  created_ms: number;
}
interface StepResult {
  notices: string;
  output: string;
  images: StoredFile[];
  failed: boolean;
  refusal?: Problem;
  diff?: string;
}
interface Step {
  id: number;
  tool: string;
  args: Record<string, unknown>;
  result: StepResult | null;
  /** So far, while it runs. */
  output?: string;
  started_ms: number;
  ended_ms: number | null;
}
interface Progress {
  step: string;
  detail: string | null;
  plan: { title: string; status: string }[] | null;
}
interface ThreadState extends Omit<Thread, "repos"> {
  changes: number;
  progress: Progress | null;
  workspace: { state: string };
  repos: { repo: string; branch: string }[];
  receipts: { repo: string; outcome: string | null; is_stale: boolean }[];
  pulls: { repo: string; number: number; url: string; state: string }[];
  reviews: { repo: string; number: number; url: string; state: string }[];
  jobs: { job: number; title: string; ports: number[] }[];
  receipt_ms: number;
  cost_micros: number;
  code_ms: number;
  messages: Message[];
  steps: Step[];
  posts: Post[];
  cut: string[];
}
interface RepoDiff {
  repo: string;
  base: string;
  branch: string;
  diff: string;
  next_offset: number;
  problem: Problem | null;
}

interface Entry {
  id: number;
  at_ms: number;
  thread: number | null;
  actor: string;
  actor_name: string | null;
  action: string;
  subject: string;
  outcome: string;
  reason: string | null;
  next: string | null;
  rules_version: number;
}
interface Budget {
  used: number;
  limit: number;
}
interface Spend {
  cost_micros: number;
  code_ms: number;
}
interface Figures extends Spend {
  receipt_ms: number;
  spare_ms: number;
  pulls_opened: number;
  pulls_merged: number;
  cost_per_merged_micros: number | null;
  receipts: number;
  receipts_passed: number;
}
type Share = Figures & { id: string; name: string };
interface Usage {
  month: string;
  months: string[];
  total: Figures;
  people: Share[];
  agents: Share[];
  repos: Share[];
  merged: (Spend & { thread: number; repo: string; number: number; url: string; title: string; merged_ms: number })[];
  budgets: { month: string; sessions: Budget; model_usd: Budget; code_min: Budget };
  days: (Spend & { day: string })[];
  counts: { pages_read: number; notes_saved: number };
  mcp: { server: string; calls: number; failures: number; took_ms: number }[];
  threads: (Spend & { id: number; title: string })[];
  models: {
    model: string;
    requests: number;
    input_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
    output_tokens: number;
    cost_micros: number;
  }[];
}

interface AutomationRun {
  thread: number;
  started_ms: number;
  cost_micros: number;
  outcome: string;
}

interface Automation {
  name: string;
  state: "on" | "paused" | "held" | "blocked";
  problem: Problem | null;
  task: string;
  channel: string;
  repos: string[];
  access: "read" | "write";
  budget_usd: number;
  runs: AutomationRun[];
  when?: string;
  when_in_full?: string;
  zone?: string;
  next_runs?: string[];
  skipped?: number;
  app?: string;
  per_hour?: number;
  last_day?: { investigated: number; repeats: number; passed_over: number };
}

interface McpServer {
  name: string;
  url: string | null;
  command: string | null;
  agents: string[];
  hosts: Host[];
  allow: string[];
  ready: number;
  waiting: number;
}
interface McpTool {
  name: string;
  state: "ready" | "new" | "changed" | "gone";
  read_only: boolean;
  allowed: boolean;
  description: string;
  change: string | null;
}
interface McpDetail extends McpServer {
  tools: McpTool[];
  left_out: string[];
  digest: string;
  problem: Problem | null;
}

type RulesEdit =
  | `mcp.${"add" | "set" | "remove"}`
  | `${"schedule" | "alert"}.${"add" | "set" | "remove"}`
  | `agent.${"set" | "remove"}`
  | `grant.${"add" | "remove"}`
  | `network.${"allow" | "remove" | "lane"}`
  | `registry.${"add" | "remove"}`
  | `repo.${"recipe" | "variable" | "excuse" | "default"}`
  | `people.${"add" | "set" | "permit"}`
  | `rules.${"apply" | "restore" | "undo"}`
  | "config.set";
type SkillEdit = `skill.${"add" | "accept" | "restore"}`;
type Edit =
  | `${"schedule" | "alert"}.${"pause" | "resume"}`
  | "schedule.run"
  | `agent.${"pause" | "resume" | "test_model"}`
  | "skill.remove"
  | "session.end"
  | `thread.${"stop" | "stop_job" | "delete"}`;
type SandboxRoute = `sandbox.${"status" | "check" | "request" | "cancel" | "enable" | "disable"}`;

interface Routes
  extends
    Record<Edit, unknown>,
    Record<RulesEdit, Preview>,
    Record<SkillEdit, SkillPreview>,
    Record<SandboxRoute, Sandbox> {
  "agent.list": (Agent & { name: string; paused: boolean })[];
  "alert.list": Automation[];
  "alert.show": Automation;
  "config.list": Setting[];
  "connection.get": { version: number; connections: Connection[] };
  "connection.set": Routes["connection.get"];
  "connection.undo": Routes["connection.get"];
  "doctor.begin": { check: string; ticket: number };
  "doctor.result": Check | null;
  "github.begin_app": { action: string; manifest: string };
  "github.finish_app": { install_url: string; removed_token: boolean };
  "history.list": Entry[];
  "mcp.accept": McpDetail;
  "mcp.finish_login": { name: string };
  "mcp.login": { link: string; redirect: string };
  "mcp.list": McpServer[];
  "mcp.show": McpDetail;
  "metrics.token": { token: string };
  "hosts.drain": WorkspaceHost[];
  "hosts.forget": WorkspaceHost[];
  "hosts.list": WorkspaceHost[];
  "hosts.undrain": WorkspaceHost[];
  "names.get": Record<string, Name | null | undefined>;
  "names.search": { names: Name[]; complete: boolean };
  "network.list": {
    lanes: {
      lane: string;
      on: boolean;
      state: "on" | "off" | "auto";
      hosts: string[];
      works: boolean;
      problem: Problem | null;
    }[];
    hosts: Host[];
    registries: Registry[];
  };
  "playground.send": { thread: number };
  "repo.prove": RecipeReport;
  "repo.steps": RecipeReport;
  "rules.compare": Change[];
  "rules.export": Rules;
  "rules.get": { version: number; document: Rules };
  "slack.channels": { id: string; name: string; shared: boolean }[];
  "rules.parse": object;
  "rules.versions": Version[];
  "sandbox.verification": Verification | null;
  "sandbox.verify": Verification;
  "schedule.list": Automation[];
  "schedule.show": Automation;
  "session.begin": { token: string };
  "session.get": Session;
  "skill.earlier": Skill[];
  "memory.edit": MemoryNote;
  "memory.list": MemoryNote[];
  "memory.remove": MemoryNote;
  "skill.list": Skill[];
  "skill.show": { text: string | null };
  "slack.manifest": { link: string; manifest: string };
  "mentions.list": { repositories: MentionWatch[]; mentions: Mention[] };
  "spares.list": Base[];
  "spares.rebuild": Base[];
  "thread.diff": RepoDiff[];
  "thread.get": ThreadState;
  "thread.holdings": { messages: number; posts: number; files: number; disk: boolean; unpushed_work: boolean };
  "thread.list": Thread[];
  "usage.get": Usage;
}
