// Package settings fills the flags that a command line leaves out from NAVE_* variables, and then from a config file.
package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const configFlag = "config"

// Bind gives root the flag --config, and resolves the settings before root or any command under it runs. It uses
// root's PersistentPreRunE, so subcommands must not set their own.
//
// The flag --unknown-after is also the variable NAVE_UNKNOWN_AFTER and the file's key unknown-after.
func Bind(root *cobra.Command) {
	root.PersistentFlags().String(configFlag, "", "YAML file of settings, keyed by flag name; flags and NAVE_* variables take precedence")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// During completion, cobra has not yet found the command that the flags belong to.
		if cmd.Name() == cobra.ShellCompRequestCmd {
			return nil
		}
		return Resolve(cmd)
	}
}

// Resolve fills the flags of a command whose root was passed to Bind. Only completion needs to call it, since cobra
// runs no hook for the command that it completes.
func Resolve(cmd *cobra.Command) error {
	source := viper.New()
	source.SetEnvPrefix("NAVE")
	source.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	source.AutomaticEnv()

	flags := cmd.Flags()
	if err := fill(flags.Lookup(configFlag), source); err != nil {
		return err
	}
	if path := flags.Lookup(configFlag).Value.String(); path != "" {
		if err := readFile(source, path, cmd.Root()); err != nil {
			return fmt.Errorf("config file %s: %w", path, err)
		}
	}
	var problems *multierror.Error
	flags.VisitAll(func(flag *pflag.Flag) {
		// Skip cobra's own flags: a build's environment may well have NAVE_VERSION, which must not set --version.
		if len(flag.Annotations[cobra.FlagSetByCobraAnnotation]) == 0 {
			problems = multierror.Append(problems, fill(flag, source))
		}
	})
	return problems.ErrorOrNil()
}

// readFile accepts the keys of every command, so that one file can serve them all.
func readFile(source *viper.Viper, path string, root *cobra.Command) error {
	source.SetConfigFile(path)
	source.SetConfigType("yaml")
	if err := source.ReadInConfig(); err != nil {
		return err
	}
	unknown := slices.DeleteFunc(source.AllKeys(), func(key string) bool { return hasFlag(root, key) })
	if len(unknown) > 0 {
		slices.Sort(unknown)
		return fmt.Errorf("no such setting: %s", strings.Join(unknown, ", "))
	}
	return nil
}

func hasFlag(cmd *cobra.Command, name string) bool {
	return cmd.Flag(name) != nil ||
		slices.ContainsFunc(cmd.Commands(), func(child *cobra.Command) bool { return hasFlag(child, name) })
}

func fill(flag *pflag.Flag, source *viper.Viper) error {
	if flag.Changed || !source.IsSet(flag.Name) {
		return nil
	}
	values := []string{source.GetString(flag.Name)}
	if _, isList := source.Get(flag.Name).([]any); isList {
		if _, takesList := flag.Value.(pflag.SliceValue); !takesList {
			return fmt.Errorf("the setting %s takes one value, not a list", flag.Name)
		}
		values = source.GetStringSlice(flag.Name)
	}
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			return fmt.Errorf("the setting %s, from %s or the config file, is invalid: %w", flag.Name, variable(flag.Name), err)
		}
	}
	flag.Changed = true
	return nil
}

func variable(flag string) string {
	return "NAVE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
