package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"hx"
)

func newUpgrade() *cobra.Command {
	return &cobra.Command{
		Use:   "upgrade [SOURCE]",
		Short: "Install the newest hx from where this one came, or from SOURCE",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err == nil {
				self, err = filepath.EvalSymlinks(self)
			}
			if err != nil {
				return err
			}
			dir, name := filepath.Dir(self), filepath.Base(self)
			if _, err := os.Stat(filepath.Join(dir, "."+name+".source")); err != nil && len(args) == 0 {
				return errors.New("install.sh did not install this hx, so its source is unknown: give one, as in hx upgrade URL")
			}
			// The installer takes over this process, with its terminal and its signals.
			argv := append([]string{"sh", "-c", hx.Installer, "hx upgrade", "--dir", dir, "--name", name}, args...)
			return fmt.Errorf("run the installer: %w", syscall.Exec("/bin/sh", argv, os.Environ()))
		},
	}
}
