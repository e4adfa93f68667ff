require "date"
require "etc"
require "fileutils"
require "json"
require "yaml"

module Infrabench
  # A checkout, or the folder `bundled` of an installed package.
  ROOT = File.expand_path("..", __dir__)

  # The incident that SCENARIO, SEED and TRIAL ask for. The VM judges the scenario; here it is only measured.
  class Incident
    DEFAULT = "cassandra-nic-split-brain".freeze
    MAX_BYTES = 1 << 20
    MAX_SEED = 2**32 - 1
    # For Debian, the supervisor and an image's build.
    CONTROLLER_MB = 1536
    REMEMBERED = File.join(ENV.fetch("VAGRANT_DOTFILE_PATH", File.join(__dir__, ".vagrant")), "incident.json")

    attr_reader :folder, :trial, :memory_mb, :cpus

    # With no variable set, the one asked for last time.
    def self.chosen
      # `vagrant destroy` must work even when the scenario has since been moved or broken.
      return new({}) unless ARGV.any? { |word| %w[up provision reload validate].include?(word) }

      asked = ENV.slice("SCENARIO", "SEED", "TRIAL").transform_values(&:strip).reject { |_, text| text.empty? }
      asked = JSON.parse(File.read(REMEMBERED)) if asked.empty? && File.exist?(REMEMBERED)
      new(asked).tap(&:remember)
    end

    def initialize(asked)
      @seed = asked["SEED"]
      refuse "SEED: a stored trial has its own; leave it out" if @seed && asked["TRIAL"]
      if @seed && !(@seed.match?(/\A[0-9]+\z/) && @seed.to_i <= MAX_SEED)
        refuse "SEED: #{@seed.inspect} is no seed; give a whole number from 0 to #{MAX_SEED}"
      end
      @trial = result_of(asked["TRIAL"]) if asked["TRIAL"]
      @folder = locate(asked["SCENARIO"] || (@trial ? stored_name : DEFAULT))
      measure
    end

    def bundled?
      File.dirname(folder) == File.join(ROOT, "scenarios")
    end

    # For `infrabench scenario up`, in the VM.
    def arguments(home)
      name = File.basename(folder)
      [bundled? ? name : "#{home}/#{name}", trial ? "--from=#{home}/result.json" : "--seed=#{@seed || 1}"]
    end

    def remember
      FileUtils.mkdir_p(File.dirname(REMEMBERED))
      File.write(REMEMBERED, JSON.generate({ "SCENARIO" => folder, "SEED" => @seed, "TRIAL" => trial }.compact))
    end

    private

    def result_of(trial)
      path = File.expand_path(File.directory?(trial) ? File.join(trial, "result.json") : trial)
      File.file?(path) ? path : refuse("TRIAL: #{path}: no such file; name a trial's folder")
    end

    def stored_name
      JSON.parse(text_of(trial)).fetch("scenario").to_str
    rescue JSON::ParserError, KeyError, NoMethodError, TypeError
      refuse "TRIAL: #{trial}: not a trial's result; name a trial's folder, or the result.json in it"
    end

    def locate(name)
      bundled = Dir.children(File.join(ROOT, "scenarios")).sort - ["bases"]
      return File.join(ROOT, "scenarios", name.downcase) if bundled.include?(name.downcase)
      return File.expand_path(name) if File.directory?(name) && definition_in(name)

      refuse "SCENARIO: there is no #{name.inspect}; name a folder with a scenario.yaml, or one of: #{bundled.join(', ')}"
    end

    def definition_in(folder)
      name = Dir.children(folder).find { |child| child.match?(/\Ascenario\.ya?ml\z/i) }
      name && File.join(folder, name)
    end

    def measure
      path = definition_in(folder)
      nodes = nodes_in(path)
      raise KeyError if nodes.empty?

      @memory_mb = CONTROLLER_MB + nodes.sum { |node| Integer(node.fetch("memory_mb", 512)) }
      @cpus = [[nodes.sum { |node| Integer(node.fetch("cpus", 1)) }, 2].max, Etc.nprocessors].min
    rescue Psych::SyntaxError => e
      refuse "#{path}:#{e.line}: #{e.problem}; correct the YAML"
    rescue Psych::Exception, KeyError, NoMethodError, TypeError, ArgumentError, SystemStackError
      refuse "#{path}: nodes: cannot size the VM; give a list of nodes, with whole numbers for memory_mb and cpus"
    end

    # A node replaces the inherited one of the same name. The VM reports a wrong `extends` or `without`.
    def nodes_in(path)
      written = YAML.safe_load(text_of(path), aliases: true, permitted_classes: [Date, Time, Symbol])
      dropped = written.fetch("without", [])
      parent = !dropped.include?("nodes") && bundled_file(written["extends"])
      inherited = parent ? nodes_in(parent).reject { |node| dropped.include?("nodes.#{node['name']}") } : []
      (inherited + written.fetch("nodes", [])).to_h { |node| [node.fetch("name"), node] }.values
    end

    def bundled_file(name)
      Dir.glob("scenarios/{*/scenario,bases/*/base}.yaml", base: ROOT)
         .map { |file| File.join(ROOT, file) }.find { |file| File.basename(File.dirname(file)) == name }
    end

    def text_of(path)
      refuse "#{path} is over 1 MB; name a scenario or a result of infrabench's" if File.size(path) > MAX_BYTES
      File.read(path, mode: "rb:bom|utf-8").encode("utf-8", invalid: :replace).scrub
    end

    def refuse(message)
      $stderr.puts "infrabench: #{message}" # Vagrant may have silenced `warn`
      exit 2
    end
  end
end
