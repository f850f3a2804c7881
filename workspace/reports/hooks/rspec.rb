# Has RSpec's results written down, beside whatever formatters the project has chosen.
module ThimbleReport
  PATH = File.join(__dir__, "runs", "#{(Time.now.to_f * 1e6).to_i}.rspec.events")
  STATUSES = { passed: "passed", failed: "failed" }.freeze

  def notify_non_example_exception(_exception, description)
    (@thimble_broken ||= []) << description
    super
  end

  def finish
    require "json"
    events = examples.map do |example|
      { name: "#{example.metadata[:rerun_file_path].delete_prefix("./")} > #{example.full_description}".scrub,
        status: STATUSES.fetch(example.execution_result.status, "skipped") }
    end
    events += Array(@thimble_broken).map { |name| { name: name, status: "broken" } }
    # An example that calls `exit` has begun, and has no status.
    events << { end: true } if examples.all? { |example| example.execution_result.status } && !$!.is_a?(SystemExit)
    File.write(PATH, events.map { |event| "#{JSON.generate(event)}\n" }.join)
    super
  end
end

unless ENV["THIMBLE_REPORTING"]
  ENV["THIMBLE_REPORTING"] = "1"
  File.write(ThimbleReport::PATH, "")
  require "rspec/core/reporter"
  RSpec::Core::Reporter.prepend(ThimbleReport)
end
