package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const preface = `<!-- Generated from the commands' help by "make generate". Do not edit. -->

# Command reference

Every flag is also a [setting](../clusters.md#settings): ` + "`--cluster` is the variable `NAVE_CLUSTER`, and the key `cluster`" + ` of the config file.
`

// page is the reference, as far as it is written.
type page struct {
	strings.Builder
	// common holds the flags that several of the root's commands share, which are described once.
	common []*pflag.Flag
}

func describe(root *cobra.Command) string {
	p := &page{common: commonFlags(root)}
	p.WriteString(preface)
	p.paragraph("| To | Commands |\n|---|---|")
	for _, group := range append(slices.Clip(root.Groups()), &cobra.Group{Title: "Set up the command line"}) {
		var links []string
		for _, cmd := range subcommands(root) {
			if cmd.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[`%s`](#nave-%[1]s)", cmd.Name()))
			}
		}
		fmt.Fprintf(p, "| %s | %s |\n", strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", "))
	}
	p.paragraph("## Common flags")
	p.paragraph("A command takes all of these, unless its section says otherwise.")
	p.flagTable(p.common)
	for _, cmd := range subcommands(root) {
		p.command(cmd, "##")
	}
	return p.String()
}

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

// flagsOf returns all that a command takes, sorted by name.
func flagsOf(cmd *cobra.Command) (all []*pflag.Flag) {
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { all = append(all, flag) })
	}
	slices.SortFunc(all, byName)
	return slices.DeleteFunc(all, func(flag *pflag.Flag) bool { return flag.Hidden })
}

func byName(a, b *pflag.Flag) int {
	return strings.Compare(a.Name, b.Name)
}

func commonFlags(root *cobra.Command) (common []*pflag.Flag) {
	takers := map[*pflag.Flag]int{}
	for _, cmd := range subcommands(root) {
		for _, flag := range flagsOf(cmd) {
			takers[flag]++
			if takers[flag] == 2 {
				common = append(common, flag)
			}
		}
	}
	slices.SortFunc(common, byName)
	return common
}

func (p *page) paragraph(text string) {
	p.WriteString("\n" + text + "\n")
}

func (p *page) command(cmd *cobra.Command, heading string) {
	p.paragraph(heading + " " + cmd.CommandPath())
	usage := cmd.Parent().CommandPath() + " " + cmd.Use
	subs := subcommands(cmd)
	if cmd.Name() == "completion" {
		// The commands for the shells are cobra's, and differ only in their advice on installing.
		var shells []string
		for _, shell := range subs {
			shells = append(shells, shell.Name())
		}
		usage, subs = usage+" ("+strings.Join(shells, " | ")+") [--no-descriptions]", nil
	}
	if len(subs) > 0 {
		usage += " [COMMAND]"
	}
	p.paragraph("`" + usage + "`")
	p.paragraph(cmp.Or(cmd.Long, cmd.Short+"."))
	if cmd.Example != "" {
		p.paragraph("```sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```")
	}
	p.flags(flagsOf(cmd))
	for _, sub := range subs {
		p.command(sub, heading+"#")
	}
}

func (p *page) flags(all []*pflag.Flag) {
	var taken, lacking []string
	for _, flag := range p.common {
		if slices.Contains(all, flag) {
			taken = append(taken, "`--"+flag.Name+"`")
		} else {
			lacking = append(lacking, "`--"+flag.Name+"`")
		}
	}
	p.flagTable(slices.DeleteFunc(all, func(flag *pflag.Flag) bool { return slices.Contains(p.common, flag) }))
	if len(lacking) > len(taken) {
		p.paragraph("Of the common flags, it takes only " + strings.Join(taken, ", ") + ".")
	} else if len(lacking) > 0 {
		p.paragraph("It takes no " + strings.Join(lacking, " or ") + ".")
	}
}

func (p *page) flagTable(flags []*pflag.Flag) {
	if len(flags) > 0 {
		p.paragraph("| Flag | Meaning |\n|---|---|")
	}
	for _, flag := range flags {
		value, meaning := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			meaning += " (default: `" + flag.DefValue + "`)"
		}
		fmt.Fprintf(p, "| `%s` | %s |\n", name, strings.ReplaceAll(meaning, "|", `\|`))
	}
}
