# shellcheck shell=sh
# Ends what hx left running, however hx ended. Standard input closes when hx is
# gone. Descriptor 3 lists session ids: on its first line those whose leader
# runs, on its second those whose leader has exited. A third line may mark a
# program that was just being started.
read -r _
read -r sessions <&3
read -r leaderless <&3
read -r mark <&3

for file in ${mark:+$(grep -lF "$mark" /proc/[0-9]*/environ)}; do
	read -r stat <"${file%environ}stat" || continue
	# shellcheck disable=SC2086 # state, parent, group, session
	set -- ${stat##*) }
	sessions="$sessions $4"
done
for id in $leaderless; do
	# A process with that id means that the id has been reused.
	kill -0 "$id" || sessions="$sessions $id"
done

signal() {
	signal=$1 found=
	for id in $sessions; do
		kill -s "$signal" -- "-$id" && found=1
	done
	for file in /proc/[0-9]*/stat; do
		read -r stat <"$file" || continue
		# shellcheck disable=SC2086 # state, parent, group, session
		set -- ${stat##*) }
		case " $sessions " in *" $4 "*) [ "$3" = "$4" ] || { kill -s "$signal" -- "-$3" && found=1; } ;; esac
	done
	[ "$found" ]
}

[ "$sessions" ] && signal TERM && sleep 1 && signal KILL
